/* The heap: who allocated what, in which sizes, and how much was held when. */
#include "analysis/heap/caveats.h"
#include "analysis/heap/levels.h"
#include "output/page/parts.h"

typedef struct {
    const Page *page;
    const HeapOwner *owners;
    PageTable *table;
} Sites;

static void add_site(const StoreHeapSite *site, const HeapSum *sum, void *context)
{
    const Sites *sites = context;
    HeapOwner owner = sites->owners[site->stack_id];
    const uint32_t *stack_ids = sites->page->stack_ids;
    PAGE_ROW(sites->table, site->process_id, stack_ids[site->stack_id], owner.frame,
             stack_ids[owner.stack_id], site->kind == STORE_HEAP_MAPPING, sum->allocations,
             sum->allocated_bytes, sum->peak_bytes, sum->short_lived, sum->leaked_bytes,
             sum->leaked_blocks, sum->held_bytes, sum->held_blocks);
}

static void add_sizes(Page *page)
{
    PageTable *table = page_table(page, "heapSizes", "process from allocations bytes");
    for (uint32_t i = 1; i < page->result->heap_size_count; i++) {
        const StoreHeapSize *size = &page->result->heap_sizes[i];
        PAGE_ROW(table, size->process_id, size->from_bytes, size->allocations, size->bytes);
    }
}

static bool add_levels(Page *page, GError **error)
{
    g_autoptr(GArray) levels = heap_levels_read(page->whole_run, error);
    PageTable *table = page_table(page, "heapLevels", "+time process +heap +resident");
    for (unsigned i = 0; levels && i < levels->len; i++) {
        const StoreHeapLevel *level = &g_array_index(levels, StoreHeapLevel, i);
        PAGE_ROW(table, level->time_ns, level->process_id, heap_level_bytes(level),
                 level->resident_bytes);
    }
    return levels != NULL;
}

bool page_add_heap(Page *page, GError **error)
{
    g_autofree HeapOwner *owners = page->result->heap_count > 1 ? heap_owners(page->result) : NULL;
    Sites sites = {
        page,
        owners,
        page_table(page, "heapSites",
                   "process stack frame ownerStack isMapping allocations allocated peak "
                   "shortLived leaked leakedBlocks held heldBlocks"),
    };
    if (owners)
        heap_visit_sites(page->whole_run, false, add_site, &sites);
    add_sizes(page);
    page_put(page, "heapSampleBytes", page_amount(page->result->run.heap_sample_bytes));
    g_autoptr(GPtrArray) remarks = g_ptr_array_new_with_free_func(g_free);
    heap_explain_peak(page->whole_run, remarks);
    page_put(page, "heapPeakRemarks", page_messages(remarks));
    return add_levels(page, error);
}
