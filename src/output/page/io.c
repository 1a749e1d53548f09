/* Input and output over time. */
#include "analysis/callers.h"
#include "output/page/parts.h"

typedef struct {
    const Page *page;
    PageTable *table;
} Transfers;

static void add_transfer(const StoreIo *io, void *context)
{
    const Transfers *transfers = context;
    const Page *page = transfers->page;
    PAGE_ROW(transfers->table, io->time_ns, io->thread_id, page->stack_ids[io->stack_id],
             caller_frame(page->result, io->stack_id), io->object_id,
             io->reads + io->writes + io->other_calls, io->read_bytes, io->written_bytes,
             io->wait_ns, io->major_faults);
}

bool page_add_io(Page *page, GError **error)
{
    Transfers transfers = {
        page,
        page_table(page, "io", "+time thread stack frame object calls read written waitNs faults"),
    };
    return result_visit_io(page->result, 0, FILTER_NO_END, add_transfer, &transfers, error);
}
