/* The threads, with their samples and their states over time. */
#include "analysis/mpi/ranks.h"
#include "analysis/timeless.h"
#include "analysis/units.h"
#include "analysis/waits/idleness.h"
#include "analysis/waits/thread_spans.h"
#include "output/page/coarse.h"
#include "output/page/parts.h"

/* A job's grow with its ranks, so beyond these numbers they are added up over stretches of time. */
#define MOST_SAMPLES_OF_JOB 1000000
#define MOST_SPANS_OF_JOB 400000
/* No browser holds more, however well they pack. To try would take minutes and gigabytes. */
#define MOST_SAMPLES 100000000
#define WAITING_SAMPLES 64
#define SAMPLE_COLUMNS "+timeUs +ns +thread stack counts bin"
#define SPAN_COLUMNS "+thread +start length running ready blocked"

typedef struct {
    const Page *page;
    PageTable *table; /* without it, they go to the coarsener */
    Coarsener *coarsener;
    /* While they wait, the cache fetches their stacks' numbers. */
    StoreSample waiting[WAITING_SAMPLES];
    unsigned waiting_count;
} Samples;

static void add_of_thread(const Page *page, Coarsener *coarsener, Piece piece)
{
    uint32_t process_id = page->result->threads[piece.owner].process_id;
    piece.is_wanted = page_opens_with(page, process_id, piece.start_ns, piece.end_ns);
    coarsener_add(coarsener, &piece);
}

static void write_sample(const Samples *samples, const StoreSample *sample, int64_t count)
{
    PAGE_ROW(samples->table, sample->time_ns / 1000, sample->cpu_ns, sample->thread_id,
             samples->page->stack_ids[sample->stack_id], count, sample->bin);
}

static void write_waiting(Samples *samples)
{
    for (unsigned i = 0; i < samples->waiting_count; i++)
        write_sample(samples, &samples->waiting[i], samples->waiting[i].is_sample);
    samples->waiting_count = 0;
}

static void take_sample(const StoreSample *sample, void *context)
{
    Samples *samples = context;
    __builtin_prefetch(&samples->page->stack_ids[sample->stack_id]);
    samples->waiting[samples->waiting_count++] = *sample;
    if (samples->waiting_count == WAITING_SAMPLES)
        write_waiting(samples);
}

static void write_coarse_sample(PageTable *table, const Piece *piece)
{
    PAGE_ROW(table, piece->end_ns / 1000, piece->sums[0], piece->owner, piece->stack,
             piece->sums[1], piece->bin);
}

static void coarsen_sample(const StoreSample *sample, void *context)
{
    const Samples *samples = context;
    add_of_thread(samples->page, samples->coarsener,
                  (Piece){sample->time_ns, sample->time_ns, sample->thread_id,
                          samples->page->stack_ids[sample->stack_id], sample->bin,
                          .sums = {sample->cpu_ns, sample->is_sample}});
}

static bool read_samples(const Page *page, Coarsener *coarsener, G_GNUC_UNUSED const void *input,
                         GError **error)
{
    return result_visit_samples(page->result, 0, FILTER_NO_END, coarsen_sample,
                                &(Samples){page, .coarsener = coarsener}, error);
}

static void take_total(uint32_t thread_id, uint32_t stack_id, Weight weight, void *samples)
{
    StoreSample sum = {.thread_id = thread_id, .stack_id = stack_id, .cpu_ns = weight.amount};
    write_sample(samples, &sum, weight.samples);
}

static bool add_samples(Page *page, GError **error)
{
    static const CoarseTable coarse = {"samples", SAMPLE_COLUMNS, MOST_SAMPLES_OF_JOB, read_samples,
                                       write_coarse_sample};
    if (page_has_ranks(page) && page->whole_run->kept.samples > MOST_SAMPLES_OF_JOB)
        return page_coarsen(page, &coarse, error);
    Samples samples = {page, page_table(page, "samples", SAMPLE_COLUMNS)};
    if (store_run_is_timeless(&page->result->run))
        return selection_visit_cpu_time(page->whole_run, take_total, &samples, error);
    if (page->whole_run->kept.samples > MOST_SAMPLES) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOSPC,
                    "%s has %s samples, and the viewer's limit is %s.\n" PAGE_TOO_LARGE_REMEDY,
                    page->result->path, units_count(page->whole_run->kept.samples).text,
                    units_count(MOST_SAMPLES).text);
        return false;
    }
    bool good = result_visit_samples(page->result, 0, FILTER_NO_END, take_sample, &samples, error);
    write_waiting(&samples);
    return good;
}

/* With these, the first view need not wait for the samples to be decoded and added up. */
static void add_totals(Page *page)
{
    const Result *result = page->result;
    g_autofree Weight *ordered = g_new(Weight, result->stack_count);
    for (uint32_t id = 0; id < result->stack_count; id++)
        ordered[page->stack_ids[id]] = page->whole_run->by_stack[id];
    PageTable *by_stack = page_table(page, "stackTotals", "ns counts");
    for (uint32_t id = 0; id < result->stack_count; id++)
        PAGE_ROW(by_stack, ordered[id].amount, ordered[id].samples);
    PageTable *by_thread = page_table(page, "threadTotals", "ns");
    for (uint32_t id = 0; id < result->thread_count; id++)
        PAGE_ROW(by_thread, page->whole_run->by_thread[id].amount);
}

static void add_identities(Page *page)
{
    const Result *result = page->result;
    g_autofree const StoreRank **ranks = ranks_by_process(result);
    json_t *threads = json_array();
    for (uint32_t id = 0; id < result->thread_count; id++) {
        const StoreThread *thread = &result->threads[id];
        const StoreProcess *process = &result->processes[thread->process_id];
        json_t *value = json_pack(
            "{si so si so si sI so so so}", "processId", thread->process_id, "name",
            page_text(thread->name ?: ""), "tid", thread->tid, "process",
            page_text(process->name ?: ""), "pid", process->pid, "startNs",
            (json_int_t)thread->start_ns, "lifetimeNs", page_amount(thread_lifetime_ns(result, id)),
            "readyNs", page_amount(thread->ready_ns), "blockedNs", page_amount(thread->blocked_ns));
        if (page_has_ranks(page)) {
            const StoreRank *rank = ranks[thread->process_id];
            json_object_set_new(value, "node",
                                json_integer(rank ? rank->node_id : process->node_id));
            json_object_set_new(value, "rank", json_integer(rank ? rank - result->ranks : 0));
        }
        json_array_append_new(threads, value);
    }
    page_put(page, "threads", threads);
}

static Piece piece_of_span(const ThreadSpan *span)
{
    return (Piece){span->start_ns, span->end_ns, span->thread_id,
                   .sums = {span->running_ns, span->ready_ns, span->blocked_ns}};
}

static bool read_spans(const Page *page, Coarsener *coarsener, const void *input,
                       G_GNUC_UNUSED GError **error)
{
    const GArray *spans = input;
    for (unsigned i = 0; i < spans->len; i++)
        add_of_thread(page, coarsener, piece_of_span(&g_array_index(spans, ThreadSpan, i)));
    return true;
}

static void write_span(PageTable *table, const Piece *piece)
{
    PAGE_ROW(table, piece->owner, piece->start_ns, piece->end_ns - piece->start_ns, piece->sums[0],
             piece->sums[1], piece->sums[2]);
}

static bool add_spans(Page *page, GError **error)
{
    g_autoptr(GArray) spans = thread_spans_read(page->result, 0, FILTER_NO_END, error);
    if (!spans)
        return false;
    page_put(page, "spansCaveat", page_text(thread_spans_caveat(page->result)));
    if (page_has_ranks(page) && spans->len > MOST_SPANS_OF_JOB)
        return page_coarsen(
            page,
            &(CoarseTable){"spans", SPAN_COLUMNS, MOST_SPANS_OF_JOB, read_spans, write_span, spans},
            error);
    PageTable *table = page_table(page, "spans", SPAN_COLUMNS);
    for (unsigned i = 0; i < spans->len; i++) {
        Piece piece = piece_of_span(&g_array_index(spans, ThreadSpan, i));
        write_span(table, &piece);
    }
    return true;
}

bool page_add_threads(Page *page, GError **error)
{
    page_put(page, "isTimeless", json_boolean(store_run_is_timeless(&page->result->run)));
    add_identities(page);
    add_totals(page);
    return add_samples(page, error) && add_spans(page, error);
}
