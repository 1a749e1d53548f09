/* The reader's part for the tables of activity.sql. */
#include "store/events.h"
#include "store/plain_events.h"
#include "store/scan.h"
#include "store/wait_totals.h"

static StoreBin bin_in(Scan *scan, int column, StoreBin last)
{
    int64_t bin = scan_integer(scan, column);
    scan_require(scan, bin >= 0 && bin <= last, "a bin is unknown");
    return scan->damage ? STORE_BIN_NONE : (StoreBin)bin;
}

void scan_read_object(Scan *scan)
{
    StoreObject object = {
        .id = scan_take_id(scan, OBJECTS),
        .process_id = scan_optional_reference(scan, 1, PROCESSES),
        .kind = scan_text_or(scan, 2, ""),
        .name = scan_text_or(scan, 3, NULL),
        .address = (uint64_t)scan_integer(scan, 4),
        .instances = scan_amount(scan, 5),
        .origin_stack_id = scan_optional_reference(scan, 6, STACKS),
        .origin_is_making = scan_integer(scan, 7),
        .runs = scan_summand(scan, 8),
        .elapsed_ns = scan_summand(scan, 9),
        .thread_ns = scan_summand(scan, 10),
    };
    g_array_append_val(scan->source->rows[OBJECTS], object);
}

void scan_read_wait_total(Scan *scan)
{
    ResultWaitTotal total = {
        .thread_id = scan_optional_reference(scan, 0, THREADS),
        .stack_id = scan_reference(scan, 1, STACKS),
        .reason = events_find_reason((const char *)sqlite3_column_text(scan->row, 2)),
        .object_id = scan_optional_reference(scan, 3, OBJECTS),
        .holder_stack_id = scan_optional_reference(scan, 4, STACKS),
        .joined_thread_id = scan_optional_reference(scan, 5, THREADS),
        .count = scan_summand(scan, 6),
        .wait_ns = scan_summand(scan, 7),
        .longest_ns = scan_amount(scan, 8),
        .unfinished = scan_summand(scan, 9),
    };
    scan_require(scan, total.reason != NULL, "the reason for a wait is unknown");
    g_array_append_val(scan->source->rows[WAIT_TOTALS], total);
}

void scan_read_open_wait(Scan *scan)
{
    StoreWait wait = {
        .thread_id = scan_reference(scan, 0, THREADS),
        .stack_id = scan_reference(scan, 1, STACKS),
        .reason = events_find_reason((const char *)sqlite3_column_text(scan->row, 2)),
        .object_id = scan_optional_reference(scan, 3, OBJECTS),
        .holder_thread_id = scan_optional_reference(scan, 4, THREADS),
        .start_ns = scan_known_amount(scan, 5),
        .count = 1,
        .unfinished = true,
    };
    scan_require(scan, wait.reason != NULL, "the reason for a wait is unknown");
    if (scan->damage)
        return;
    wait.end_ns = MAX(scan->result->run.elapsed_ns, wait.start_ns);
    wait.wait_ns = wait.end_ns - wait.start_ns;
    scan_add_up(scan, wait.wait_ns);
    GArray *waits = scan->source->rows[OPEN_WAITS];
    g_array_set_size(waits, scan->source->rows[THREADS]->len);
    g_array_index(waits, StoreWait, wait.thread_id) = wait;
}

/* A blank if the thread is in none. */
static const StoreWait *open_wait_of(const ResultSource *source, uint32_t thread_id)
{
    const GArray *waits = source->rows[OPEN_WAITS];
    return &g_array_index(waits, StoreWait, thread_id < waits->len ? thread_id : 0);
}

void scan_count_open_waits(ResultSource *source)
{
    GArray *waits = source->rows[OPEN_WAITS], *totals = source->rows[WAIT_TOTALS];
    if (waits->len == 1)
        return;
    g_autoptr(WaitTotals) sums = wait_totals_new();
    for (unsigned i = 1; i < totals->len; i++)
        wait_totals_add(sums, &g_array_index(totals, ResultWaitTotal, i));
    for (unsigned i = 1; i < waits->len; i++) {
        StoreWait *wait = &g_array_index(waits, StoreWait, i);
        if (wait->wait_ns == 0)
            continue;
        wait->holder_stack_id = open_wait_of(source, wait->holder_thread_id)->stack_id;
        ResultWaitTotal total = wait_total_of(wait);
        wait_totals_add(sums, &total);
    }
    g_autoptr(GArray) list = wait_totals_list(sums);
    g_array_append_vals(g_array_set_size(totals, 1), list->data, list->len);
}

void scan_read_io_total(Scan *scan)
{
    StoreIo total = {
        .thread_id = scan_optional_reference(scan, 0, THREADS),
        .stack_id = scan_reference(scan, 1, STACKS),
        .object_id = scan_optional_reference(scan, 2, OBJECTS),
        .reads = scan_summand(scan, 3),
        .read_bytes = scan_summand(scan, 4),
        .writes = scan_summand(scan, 5),
        .written_bytes = scan_summand(scan, 6),
        .other_calls = scan_summand(scan, 7),
        .wait_ns = scan_summand(scan, 8),
        .major_faults = scan_summand(scan, 9),
    };
    g_array_append_val(scan->source->rows[IO_TOTALS], total);
}

void scan_read_concurrency(Scan *scan)
{
    int64_t running = scan_integer(scan, 0);
    scan_require(scan, running >= 0 && running <= UINT32_MAX, "a number is out of range");
    StoreConcurrency total = {
        .running = (uint32_t)running,
        .bin = bin_in(scan, 1, STORE_BIN_OVER),
        .elapsed_ns = scan_summand(scan, 2),
    };
    g_array_append_val(scan->source->rows[CONCURRENCY], total);
}

void scan_read_bin_total(Scan *scan)
{
    ResultBinTotal total = {
        .stack_id = scan_reference(scan, 0, STACKS),
        .thread_id = scan_optional_reference(scan, 1, THREADS),
        .bin = bin_in(scan, 2, STORE_BIN_SPIN),
        .cpu_ns = scan_summand(scan, 3),
    };
    g_array_append_val(scan->source->rows[BIN_TOTALS], total);
}

typedef struct {
    EventKind kind;
    union {
        ResultWaitVisitor *wait;
        ResultConcurrencyVisitor *concurrency;
        ResultIoVisitor *io;
        ResultSpanVisitor *span;
        ResultCallSpanVisitor *call_span;
        ResultHeapLevelVisitor *heap_level;
        ResultCounterSampleVisitor *counter_sample;
        PlainVisitor *plain;
    } visit;
    void *context;
} EventVisit;

/* A recorder that is still at work may have ended an open wait since the result was loaded. */
static bool is_covered_by_open_wait(const Scan *scan, const StoreWait *wait)
{
    const StoreWait *open = open_wait_of(scan->source, wait->thread_id);
    return open->count > 0 && wait->end_ns > MAX(open->start_ns, wait->start_ns);
}

static void visit_wait(Scan *scan, const EventVisit *visit, StoreWait *wait)
{
    scan_add_up(scan, wait->wait_ns);
    scan_add_up(scan, wait->count);
    if (scan_resolve_stack(scan, wait->stack_id) && scan_resolve(scan, THREADS, &wait->thread_id) &&
        scan_resolve(scan, OBJECTS, &wait->object_id) &&
        scan_resolve(scan, THREADS, &wait->holder_thread_id) &&
        scan_resolve(scan, STACKS, &wait->holder_stack_id) &&
        scan_resolve(scan, THREADS, &wait->waker_thread_id) && !is_covered_by_open_wait(scan, wait))
        visit->visit.wait(wait, visit->context);
}

static void visit_concurrency(Scan *scan, const EventVisit *visit, const StoreConcurrency *row)
{
    scan_add_up(scan, row->elapsed_ns);
    if (!scan->damage)
        visit->visit.concurrency(row, visit->context);
}

static void visit_io(Scan *scan, const EventVisit *visit, StoreIo *row)
{
    scan_add_up(scan, row->reads + row->writes + row->other_calls + row->major_faults);
    scan_add_up(scan, row->read_bytes + row->written_bytes + row->wait_ns);
    if (scan_resolve_stack(scan, row->stack_id) && scan_resolve(scan, THREADS, &row->thread_id) &&
        scan_resolve(scan, OBJECTS, &row->object_id))
        visit->visit.io(row, visit->context);
}

static void visit_span(Scan *scan, const EventVisit *visit, StoreSpan *span)
{
    scan_add_up(scan, span->end_ns - span->start_ns);
    scan_require(scan, span->thread_id != 0, "a state belongs to no thread");
    if (scan_resolve(scan, THREADS, &span->thread_id))
        visit->visit.span(span, visit->context);
}

static void visit_call_span(Scan *scan, const EventVisit *visit, StoreCallSpan *span)
{
    scan_add_up(scan, span->end_ns - span->start_ns);
    scan_require(scan, span->thread_id && span->callee_id, "a call has no thread or no function");
    if (!scan_resolve(scan, THREADS, &span->thread_id) ||
        !scan_resolve(scan, LOCATIONS, &span->callee_id))
        return;
    scan_require(scan, scan->result->locations[span->callee_id].first_frame != 0,
                 "a location has no frames");
    if (!scan->damage)
        visit->visit.call_span(span, visit->context);
}

static void visit_heap_level(Scan *scan, const EventVisit *visit, StoreHeapLevel *level)
{
    /* Levels are summed over the processes, but not over time. */
    int64_t bytes = level->block_bytes + level->mapping_bytes + MAX(level->resident_bytes, 0);
    scan_require(scan, bytes <= STORE_LARGEST_AMOUNT / scan->result->process_count,
                 "a number is out of range");
    scan_require(scan, level->process_id != 0, "a heap belongs to no process");
    if (scan_resolve(scan, PROCESSES, &level->process_id))
        visit->visit.heap_level(level, visit->context);
}

static void visit_counter_sample(Scan *scan, const EventVisit *visit, StoreCounterSample *sample)
{
    scan_require(scan, sample->counter_id != 0, "a sample belongs to no counter");
    if (!scan_resolve(scan, COUNTERS, &sample->counter_id))
        return;
    sample->count = scan_scale_count(scan, sample->counter_id, sample->count);
    if (scan_resolve_stack(scan, sample->stack_id) &&
        scan_resolve(scan, THREADS, &sample->thread_id))
        visit->visit.counter_sample(sample, visit->context);
}

static void visit_plain(Scan *scan, const EventVisit *visit, EventSpan span, const void *row)
{
    scan_add_up(scan, span.end_ns - span.start_ns);
    if (!scan->damage)
        visit->visit.plain(row, visit->context);
}

/* An interval excludes its end, but an instant is not empty. */
static bool touches_range(const Scan *scan, EventSpan span)
{
    return span.start_ns < scan->to_ns &&
           (span.end_ns > scan->from_ns || span.start_ns >= scan->from_ns);
}

static void read_events(Scan *scan)
{
    const EventVisit *visit = scan->context;
    const void *block = sqlite3_column_blob(scan->row, 0);
    g_autoptr(GArray) rows = events_decode(visit->kind, block, sqlite3_column_bytes(scan->row, 0));
    scan_require(scan, rows != NULL, "a block of events cannot be decoded");
    const PlainLayout *plain = plain_layout(visit->kind);
    if (rows && plain)
        scan_resolve_plain(scan, visit->kind, rows);
    for (unsigned i = 0; rows && i < rows->len; i++) {
        EventSpan span = events_span(visit->kind, rows, i);
        if (!touches_range(scan, span))
            continue;
        if (plain)
            visit_plain(scan, visit, span, rows->data + i * plain->row_size);
        else if (visit->kind == EVENTS_WAITS)
            visit_wait(scan, visit, &g_array_index(rows, StoreWait, i));
        else if (visit->kind == EVENTS_CONCURRENCY)
            visit_concurrency(scan, visit, &g_array_index(rows, StoreConcurrency, i));
        else if (visit->kind == EVENTS_SPANS)
            visit_span(scan, visit, &g_array_index(rows, StoreSpan, i));
        else if (visit->kind == EVENTS_CALL_SPANS)
            visit_call_span(scan, visit, &g_array_index(rows, StoreCallSpan, i));
        else if (visit->kind == EVENTS_HEAP_LEVELS)
            visit_heap_level(scan, visit, &g_array_index(rows, StoreHeapLevel, i));
        else if (visit->kind == EVENTS_COUNTER_SAMPLES)
            visit_counter_sample(scan, visit, &g_array_index(rows, StoreCounterSample, i));
        else
            visit_io(scan, visit, &g_array_index(rows, StoreIo, i));
    }
}

static bool visit_events(const Result *result, int64_t from_ns, int64_t to_ns, EventVisit visit,
                         GError **error)
{
    if (!result->source->has_activity)
        return true;
    Scan scan = scan_of_range(result, from_ns, to_ns, &visit);
    g_autofree char *query = g_strdup_printf(
        "SELECT entries FROM events NOT INDEXED WHERE kind = %d AND last_ns >= %" G_GINT64_FORMAT
        " AND first_ns < %" G_GINT64_FORMAT,
        visit.kind, from_ns, to_ns);
    return scan_rows(&scan, result->path, query, read_events, error);
}

bool result_visit_waits(const Result *result, int64_t from_ns, int64_t to_ns,
                        ResultWaitVisitor *visit, void *context, GError **error)
{
    if (!visit_events(result, from_ns, to_ns, (EventVisit){EVENTS_WAITS, {.wait = visit}, context},
                      error))
        return false;
    for (uint32_t id = 1; id < result->thread_count; id++) {
        const StoreWait *wait = open_wait_of(result->source, id);
        if (wait->wait_ns > 0 && wait->start_ns < to_ns && wait->end_ns > from_ns)
            visit(wait, context);
    }
    return true;
}

bool result_visit_concurrency(const Result *result, int64_t from_ns, int64_t to_ns,
                              ResultConcurrencyVisitor *visit, void *context, GError **error)
{
    return visit_events(result, from_ns, to_ns,
                        (EventVisit){EVENTS_CONCURRENCY, {.concurrency = visit}, context}, error);
}

bool result_visit_io(const Result *result, int64_t from_ns, int64_t to_ns, ResultIoVisitor *visit,
                     void *context, GError **error)
{
    return visit_events(result, from_ns, to_ns, (EventVisit){EVENTS_IO, {.io = visit}, context},
                        error);
}

bool result_visit_spans(const Result *result, int64_t from_ns, int64_t to_ns,
                        ResultSpanVisitor *visit, void *context, GError **error)
{
    return visit_events(result, from_ns, to_ns,
                        (EventVisit){EVENTS_SPANS, {.span = visit}, context}, error);
}

bool result_visit_call_spans(const Result *result, int64_t from_ns, int64_t to_ns,
                             ResultCallSpanVisitor *visit, void *context, GError **error)
{
    return visit_events(result, from_ns, to_ns,
                        (EventVisit){EVENTS_CALL_SPANS, {.call_span = visit}, context}, error);
}

bool result_visit_heap_levels(const Result *result, int64_t from_ns, int64_t to_ns,
                              ResultHeapLevelVisitor *visit, void *context, GError **error)
{
    return visit_events(result, from_ns, to_ns,
                        (EventVisit){EVENTS_HEAP_LEVELS, {.heap_level = visit}, context}, error);
}

bool result_visit_counter_samples(const Result *result, int64_t from_ns, int64_t to_ns,
                                  ResultCounterSampleVisitor *visit, void *context, GError **error)
{
    return visit_events(result, from_ns, to_ns,
                        (EventVisit){EVENTS_COUNTER_SAMPLES, {.counter_sample = visit}, context},
                        error);
}

bool scan_visit_plain(const Result *result, EventKind kind, int64_t from_ns, int64_t to_ns,
                      PlainVisitor *visit, void *context, GError **error)
{
    return visit_events(result, from_ns, to_ns, (EventVisit){kind, {.plain = visit}, context},
                        error);
}

bool result_has_analysis(const Result *result, const char *name)
{
    g_auto(GStrv) names = g_strsplit(result->run.analyses ? result->run.analyses : "", ",", 0);
    return g_strv_contains((const char *const *)names, name);
}
