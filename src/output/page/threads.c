/* The threads, with their samples and their states over time. */
#include "analysis/idleness.h"
#include "analysis/thread_spans.h"
#include "output/page/parts.h"

typedef struct {
    const Page *page;
    PageTable *table;
} Samples;

static void add_sample(const StoreSample *sample, void *context)
{
    const Samples *samples = context;
    PAGE_ROW(samples->table, sample->time_ns / 1000, sample->cpu_ns, sample->thread_id,
             samples->page->stack_ids[sample->stack_id], sample->is_sample, sample->bin);
}

static void add_identities(Page *page)
{
    const Result *result = page->result;
    json_t *threads = json_array();
    for (uint32_t id = 0; id < result->thread_count; id++) {
        const StoreThread *thread = &result->threads[id];
        const StoreProcess *process = &result->processes[thread->process_id];
        json_array_append_new(
            threads,
            json_pack("{si so si so si sI so so so}", "processId", thread->process_id, "name",
                      page_text(thread->name ?: ""), "tid", thread->tid, "process",
                      page_text(process->name ?: ""), "pid", process->pid, "startNs",
                      (json_int_t)thread->start_ns, "lifetimeNs",
                      page_amount(thread_lifetime_ns(result, id)), "readyNs",
                      page_amount(thread->ready_ns), "blockedNs", page_amount(thread->blocked_ns)));
    }
    page_put(page, "threads", threads);
}

static bool add_spans(Page *page, GError **error)
{
    g_autoptr(GArray) spans = thread_spans_read(page->result, 0, FILTER_NO_END, error);
    PageTable *table = page_table(page, "spans", "+thread +start length running ready blocked");
    for (unsigned i = 0; spans && i < spans->len; i++) {
        const ThreadSpan *span = &g_array_index(spans, ThreadSpan, i);
        PAGE_ROW(table, span->thread_id, span->start_ns, span->end_ns - span->start_ns,
                 span->running_ns, span->ready_ns, span->blocked_ns);
    }
    page_put(page, "spansCaveat", page_text(thread_spans_caveat(page->result)));
    return spans != NULL;
}

bool page_add_threads(Page *page, GError **error)
{
    add_identities(page);
    Samples samples = {page, page_table(page, "samples", "+timeUs +ns thread stack counts bin")};
    return result_visit_samples(page->result, 0, FILTER_NO_END, add_sample, &samples, error) &&
           add_spans(page, error);
}
