/* A sample tells of CPU time that came before it, so each thread's life is walked from its end:
 * the CPU time that is owed goes into the latest moments that were no wait. */
#include "analysis/waits/span_estimate.h"

#include "analysis/waits/idleness.h"

/* A shorter gap between two samples is within the jitter of their times. */
#define JITTER_NS 500000
/* A living thread may have run for this long since its last sample: two of the slowest ticks. */
#define UNREPORTED_NS 20000000

typedef enum {
    UNKNOWN,
    RUNNING,
    READY,
    BLOCKED
} State;

/* CPU time up to a moment, or the waiting within an interval. */
typedef struct {
    int64_t start_ns, end_ns, amount_ns;
} Clue;

/* One thread's, in order. The walk takes them from the end. */
typedef struct {
    const Clue *first;
    size_t count;
} Clues;

typedef struct {
    GArray *spans; /* of this thread, latest first */
    uint32_t thread_id;
    State gap_state;
    int64_t at_ns;
    int64_t owed_ns;
    Clues samples, waits;
} Walk;

static GPtrArray *new_lists(uint32_t count)
{
    GPtrArray *lists = g_ptr_array_new_full(count, (GDestroyNotify)g_array_unref);
    while (lists->len < count)
        g_ptr_array_add(lists, g_array_new(false, false, sizeof(Clue)));
    return lists;
}

static void take_sample(const StoreSample *sample, void *by_thread)
{
    Clue clue = {sample->time_ns, sample->time_ns, sample->cpu_ns};
    g_array_append_val(g_ptr_array_index((GPtrArray *)by_thread, sample->thread_id), clue);
}

static void take_wait(const StoreWait *wait, void *by_thread)
{
    GArray *clues = g_ptr_array_index((GPtrArray *)by_thread, wait->thread_id);
    Clue clue = {wait->start_ns, wait->end_ns, wait->wait_ns};
    Clue *last = clues->len ? &g_array_index(clues, Clue, clues->len - 1) : NULL;
    if (last && last->start_ns == clue.start_ns && last->end_ns == clue.end_ns)
        last->amount_ns += clue.amount_ns; /* the same wait, with another holder */
    else if (clue.end_ns > clue.start_ns)
        g_array_append_val(clues, clue);
}

static int by_end(const void *left, const void *right)
{
    const Clue *a = left, *b = right;
    return (a->end_ns > b->end_ns) - (a->end_ns < b->end_ns);
}

/* Most threads' are in order already. */
static Clues in_order(GArray *list)
{
    const Clue *clues = (const Clue *)list->data;
    unsigned ordered = 1;
    while (ordered < list->len && clues[ordered - 1].end_ns <= clues[ordered].end_ns)
        ordered++;
    if (ordered < list->len)
        g_array_sort(list, by_end);
    return (Clues){clues, list->len};
}

static const Clue *latest(Clues clues)
{
    return clues.count ? &clues.first[clues.count - 1] : NULL;
}

static int64_t latest_end_ns(Clues clues)
{
    return clues.count ? latest(clues)->end_ns : 0;
}

static bool is_most_of(int64_t part, int64_t whole)
{
    return part > 0 && part >= whole - whole / 10;
}

static State main_state(const ThreadSpan *span)
{
    int64_t length_ns = span->end_ns - span->start_ns;
    return is_most_of(span->running_ns, length_ns)   ? RUNNING
           : is_most_of(span->ready_ns, length_ns)   ? READY
           : is_most_of(span->blocked_ns, length_ns) ? BLOCKED
                                                     : UNKNOWN;
}

/* Adds the time from `start_ns` up to where the walk is. It joins the later span if the two are
 * mostly in one state, or if it is `slight` and beside running. */
static void step_back(Walk *walk, int64_t start_ns, ThreadSpan span, bool slight)
{
    span.start_ns = start_ns;
    span.end_ns = walk->at_ns;
    span.thread_id = walk->thread_id;
    if (span.end_ns <= start_ns)
        return;
    walk->at_ns = start_ns;
    GArray *spans = walk->spans;
    ThreadSpan *later = spans->len ? &g_array_index(spans, ThreadSpan, spans->len - 1) : NULL;
    State state = slight ? RUNNING : main_state(&span);
    if (later && later->start_ns == span.end_ns && state != UNKNOWN && state == main_state(later)) {
        later->start_ns = start_ns;
        later->running_ns += span.running_ns;
        later->ready_ns += span.ready_ns;
        later->blocked_ns += span.blocked_ns;
    } else if (!slight && span.running_ns + span.ready_ns + span.blocked_ns > 0) {
        g_array_append_val(spans, span);
    }
}

static int64_t take_samples_since(Walk *walk, int64_t time_ns)
{
    int64_t cpu_ns = 0;
    for (; walk->samples.count && latest_end_ns(walk->samples) >= time_ns; walk->samples.count--)
        cpu_ns += latest(walk->samples)->amount_ns;
    return cpu_ns;
}

static void walk_outside_waits(Walk *walk, int64_t start_ns)
{
    while (walk->at_ns > start_ns) {
        walk->owed_ns += take_samples_since(walk, walk->at_ns);
        int64_t until_ns = MAX(start_ns, latest_end_ns(walk->samples));
        int64_t running_ns = MIN(walk->owed_ns, walk->at_ns - until_ns);
        walk->owed_ns -= running_ns;
        step_back(walk, walk->at_ns - running_ns, (ThreadSpan){.running_ns = running_ns}, false);
        int64_t gap_ns = walk->at_ns - until_ns;
        ThreadSpan gap = {.ready_ns = walk->gap_state == READY ? gap_ns : 0,
                          .blocked_ns = walk->gap_state == BLOCKED ? gap_ns : 0};
        step_back(walk, until_ns, gap, gap_ns < JITTER_NS);
    }
}

/* Samples inside a wait are spinning. Those after it can claim only the part that was work. */
static void walk_through_wait(Walk *walk, int64_t start_ns, int64_t wait_ns)
{
    int64_t length_ns = walk->at_ns - start_ns;
    if (length_ns <= 0)
        return;
    wait_ns = MIN(wait_ns, length_ns);
    walk->owed_ns += take_samples_since(walk, walk->at_ns);
    int64_t room_ns = MAX(latest_end_ns(walk->samples) - start_ns, 0);
    int64_t inside_ns = take_samples_since(walk, start_ns + 1);
    int64_t running_ns =
        MIN(MIN(inside_ns, room_ns) + MIN(walk->owed_ns, length_ns - wait_ns), length_ns);
    walk->owed_ns += inside_ns - running_ns;
    ThreadSpan span = {.running_ns = running_ns,
                       .blocked_ns = MIN(wait_ns, length_ns - running_ns)};
    step_back(walk, start_ns, span, false);
}

/* What is neither CPU time nor a wait has a state only if the totals leave little doubt. */
static State gap_state(const StoreThread *thread, int64_t waited_ns)
{
    if (thread->ready_ns == STORE_UNKNOWN || thread->blocked_ns == STORE_UNKNOWN)
        return UNKNOWN;
    int64_t blocked_ns = MAX(thread->blocked_ns - waited_ns, 0);
    int64_t gaps_ns = thread->ready_ns + blocked_ns;
    return is_most_of(blocked_ns, gaps_ns)         ? BLOCKED
           : is_most_of(thread->ready_ns, gaps_ns) ? READY
                                                   : UNKNOWN;
}

static void walk_life(Walk *walk, const Result *result, int64_t from_ns)
{
    const StoreThread *thread = &result->threads[walk->thread_id];
    int64_t born_ns = MAX(thread->start_ns, 0);
    int64_t sampled_ns = latest_end_ns(walk->samples);
    walk->at_ns = MAX(born_ns + thread_lifetime_ns(result, walk->thread_id),
                      MAX(sampled_ns, latest_end_ns(walk->waits)));
    if (result->run.finished == 0 && thread->end_ns == STORE_UNKNOWN &&
        sampled_ns > latest_end_ns(walk->waits) && walk->at_ns - sampled_ns < UNREPORTED_NS)
        walk->owed_ns = walk->at_ns - sampled_ns;
    for (; walk->waits.count; walk->waits.count--) {
        const Clue *wait = latest(walk->waits);
        walk_outside_waits(walk, MAX(wait->end_ns, born_ns));
        walk_through_wait(walk, MAX(wait->start_ns, born_ns), wait->amount_ns);
    }
    walk_outside_waits(walk, MAX(born_ns, from_ns));
}

GArray *span_estimate(const Result *result, int64_t from_ns, int64_t to_ns, GError **error)
{
    /* A late entry may stand for a long time, so the end of the range bounds nothing here. */
    int64_t since_ns = MAX(from_ns, UNREPORTED_NS) - UNREPORTED_NS;
    g_autoptr(GPtrArray) samples = new_lists(result->thread_count);
    g_autoptr(GPtrArray) waits = new_lists(result->thread_count);
    if (!result_visit_samples(result, since_ns, INT64_MAX, take_sample, samples, error) ||
        !result_visit_waits(result, since_ns, INT64_MAX, take_wait, waits, error))
        return NULL;
    g_autofree int64_t *waited_ns = g_new0(int64_t, result->thread_count);
    for (uint32_t i = 1; i < result->wait_total_count; i++)
        waited_ns[result->wait_totals[i].thread_id] += result->wait_totals[i].wait_ns;

    GArray *spans = g_array_new(false, false, sizeof(ThreadSpan));
    for (uint32_t id = 1; id < result->thread_count; id++) {
        g_autoptr(GArray) backwards = g_array_new(false, false, sizeof(ThreadSpan));
        Walk walk = {.spans = backwards,
                     .thread_id = id,
                     .gap_state = gap_state(&result->threads[id], waited_ns[id]),
                     .samples = in_order(g_ptr_array_index(samples, id)),
                     .waits = in_order(g_ptr_array_index(waits, id))};
        walk_life(&walk, result, since_ns);
        for (unsigned i = backwards->len; i-- > 0;) {
            const ThreadSpan *span = &g_array_index(backwards, ThreadSpan, i);
            if (span->start_ns < to_ns && span->end_ns > from_ns)
                g_array_append_vals(spans, span, 1);
        }
    }
    return spans;
}
