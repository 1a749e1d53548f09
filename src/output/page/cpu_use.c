/* How many threads ran when, and which stacks are the overhead of threading. */
#include "analysis/callers.h"
#include "output/page/parts.h"

static void add_slice(const StoreConcurrency *slice, void *table)
{
    PAGE_ROW(table, slice->end_ns, slice->end_ns - slice->start_ns, slice->elapsed_ns,
             slice->running, slice->bin);
}

bool page_add_cpu_use(Page *page, GError **error)
{
    const Result *result = page->result;
    PageTable *overhead = page_table(page, "overhead", "stack");
    for (uint32_t id = 1; result->bin_total_count > 1 && id < result->stack_count; id++)
        if (page->whole_run->by_stack[id].amount > 0 && stack_is_threading_overhead(result, id))
            PAGE_ROW(overhead, page->stack_ids[id]);
    return result_visit_concurrency(result, 0, FILTER_NO_END, add_slice,
                                    page_table(page, "slices", "+end length ns running bin"),
                                    error);
}
