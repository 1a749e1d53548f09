#include "analysis/waits/thread_spans.h"

#include "analysis/timeless.h"
#include "analysis/waits/span_estimate.h"
#include "store/untrusted.h"

#define ESTIMATED_FROM(clues) "Thread states are estimated from " clues ". For exact ones, "
#define SAMPLES "the samples and each thread's totals"
#define SAMPLES_AND_WAITS "the samples, the waits and each thread's totals"
#define ALLOW_PERF "allow perf events: `dwell doctor` says how."
#define RECORD_AGAIN "record again with this version of Dwell."

static bool states_are_recorded(const Result *result)
{
    return result->run.thread_states == 1;
}

typedef struct {
    const Result *result;
    GArray *spans;
} Gathering;

/* A recorder that is still at work may have ended the present state since the result was loaded. */
static void gather(const StoreSpan *row, void *context)
{
    const Gathering *gathering = context;
    const StoreThread *thread = &gathering->result->threads[row->thread_id];
    if (thread->state != STORE_STATE_UNKNOWN && row->end_ns > thread->state_since_ns)
        return;
    ThreadSpan span = {row->start_ns,
                       row->end_ns,
                       row->ns[STORE_STATE_RUNNING],
                       row->ns[STORE_STATE_READY],
                       row->ns[STORE_STATE_BLOCKED],
                       row->thread_id};
    g_array_append_val(gathering->spans, span);
}

static void add_present_states(const Result *result, int64_t from_ns, int64_t to_ns, GArray *spans)
{
    int64_t now_ns = result->run.elapsed_ns;
    for (uint32_t id = 1; id < result->thread_count && now_ns > from_ns; id++) {
        StoreState state = result->threads[id].state;
        int64_t since_ns = result->threads[id].state_since_ns;
        if (state == STORE_STATE_UNKNOWN || since_ns >= MIN(now_ns, to_ns))
            continue;
        int64_t ns[STORE_STATES] = {0};
        ns[state] = now_ns - since_ns;
        ThreadSpan span = {since_ns,
                           now_ns,
                           ns[STORE_STATE_RUNNING],
                           ns[STORE_STATE_READY],
                           ns[STORE_STATE_BLOCKED],
                           id};
        g_array_append_val(spans, span);
    }
}

static int by_thread_and_start(const void *left, const void *right)
{
    const ThreadSpan *a = left, *b = right;
    if (a->thread_id != b->thread_id)
        return a->thread_id < b->thread_id ? -1 : 1;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

static bool any_overlap(const GArray *spans)
{
    for (unsigned i = 1; i < spans->len; i++) {
        const ThreadSpan *span = &g_array_index(spans, ThreadSpan, i);
        if (span[-1].thread_id == span->thread_id && span[-1].end_ns > span->start_ns)
            return true;
    }
    return false;
}

GArray *thread_spans_read(const Result *result, int64_t from_ns, int64_t to_ns, GError **error)
{
    if (store_run_is_timeless(&result->run))
        return g_array_new(false, false, sizeof(ThreadSpan));
    if (!states_are_recorded(result))
        return span_estimate(result, from_ns, to_ns, error);
    g_autoptr(GArray) spans = g_array_new(false, false, sizeof(ThreadSpan));
    if (!result_visit_spans(result, from_ns, to_ns, gather, &(Gathering){result, spans}, error))
        return NULL;
    add_present_states(result, from_ns, to_ns, spans);
    g_array_sort(spans, by_thread_and_start);
    if (!any_overlap(spans))
        return g_steal_pointer(&spans);
    untrusted_fail_damaged(error, result->path, "a thread is in two states at once");
    return NULL;
}

const char *thread_spans_caveat(const Result *result)
{
    if (states_are_recorded(result))
        return NULL;
    bool has_waits = result->wait_total_count > 1;
    if (g_strcmp0(result->run.cpu_time_grade, "timer") == 0)
        return has_waits ? ESTIMATED_FROM(SAMPLES_AND_WAITS) ALLOW_PERF
                         : ESTIMATED_FROM(SAMPLES) ALLOW_PERF;
    return has_waits ? ESTIMATED_FROM(SAMPLES_AND_WAITS) RECORD_AGAIN
                     : ESTIMATED_FROM(SAMPLES) RECORD_AGAIN;
}
