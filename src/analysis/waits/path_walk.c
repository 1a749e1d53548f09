/* The walk goes backwards from the end. Time never goes forward in it, and each step uses up a wait
 * or a thread's start, so it ends whatever the file holds. */
#include "analysis/waits/path_walk.h"

#include "analysis/callers.h"
#include "analysis/quality.h"
#include "analysis/waits/thread_spans.h"

/* The threads of a dying process do not all end at once. */
#define EXIT_SLACK_NS 50000000

/* Less than this is the difference between the clocks of a wait and of its context switches. */
#define LEAST_UNEXPLAINED_NS 1000000

/* A thread that used no CPU time for this long was not merely queueing for it. */
#define LONGEST_READY_NS 100000000

typedef struct {
    int64_t called_ns; /* before the start, if part of the call was work */
    int64_t start_ns;
    int64_t end_ns;
    int64_t woken_ns;
    uint32_t stack_id;
    uint32_t waker_id;
} Wait;

typedef struct {
    GArray *waits; /* those that the walk has not passed, earliest first; NULL if it had none */
    bool ends_waiting;
    uint32_t last_holder_id; /* of that wait */
    int64_t last_wait_ns;    /* when it began */
    bool start_passed;
} Track;

typedef struct {
    const Result *result;
    Track *tracks; /* by thread */
    PathVisitor *visit;
    void *context;
    uint32_t thread_id;
    int64_t now_ns;
    int64_t awaited_since_ns;
    uint32_t no_stack_id;
} Walk;

static GArray *waits_of(Track *track)
{
    if (!track->waits)
        track->waits = g_array_new(false, false, sizeof(Wait));
    return track->waits;
}

static void keep_wait(const StoreWait *row, void *context)
{
    Track *track = &((Walk *)context)->tracks[row->thread_id];
    if (row->unfinished) {
        track->ends_waiting = true;
        track->last_holder_id = row->holder_thread_id;
        track->last_wait_ns = row->start_ns;
    }
    if (row->count == 0 || row->end_ns <= row->start_ns)
        return;
    Wait wait = {row->start_ns, row->start_ns, row->end_ns,
                 row->woken_ns, row->stack_id, row->waker_thread_id};
    if (row->unfinished || wait.waker_id == row->thread_id)
        wait.waker_id = 0;
    /* The rest of such a call was work. With a holder, the rest may be in other rows. */
    if (!wait.waker_id && !row->holder_thread_id)
        wait.start_ns = MAX(wait.start_ns, wait.end_ns - row->wait_ns);
    g_array_append_val(waits_of(track), wait);
}

static int earliest_first(const void *left, const void *right)
{
    const Wait *a = left, *b = right;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

static void sort_waits(Walk *walk)
{
    for (uint32_t id = 0; id < walk->result->thread_count; id++)
        if (walk->tracks[id].waits)
            g_array_sort(walk->tracks[id].waits, earliest_first);
}

/* Appends the parts of the span that lie between the waits, and returns their length. `next` is the
 * first wait that earlier spans have not passed. */
static int64_t find_gaps(const ThreadSpan *span, const Wait *waits, unsigned count, unsigned *next,
                         GArray *gaps)
{
    int64_t gaps_ns = 0;
    for (int64_t at_ns = span->start_ns; at_ns < span->end_ns;) {
        while (*next < count && waits[*next].end_ns <= at_ns)
            ++*next;
        int64_t until_ns = *next < count ? MIN(waits[*next].called_ns, span->end_ns) : span->end_ns;
        if (until_ns > at_ns) {
            g_array_append_vals(gaps, &(Wait){.start_ns = at_ns, .end_ns = until_ns}, 1);
            gaps_ns += until_ns - at_ns;
        }
        at_ns = *next < count ? waits[*next].end_ns : span->end_ns;
    }
    return gaps_ns;
}

/* Blocked time that the thread's waits do not account for becomes waits without a stack. Where in
 * a span it fell is not known, so each gap between the waits gets its share. */
static void add_thread_blocks(Track *track, const ThreadSpan *spans, unsigned count)
{
    GArray *waits = waits_of(track);
    g_autoptr(GArray) blocks = g_array_new(false, false, sizeof(Wait));
    unsigned next = 0;
    for (const ThreadSpan *span = spans; count > 0; span++, count--) {
        unsigned first = blocks->len;
        int64_t gaps_ns = find_gaps(span, (const Wait *)waits->data, waits->len, &next, blocks);
        int64_t unexplained_ns = span->blocked_ns - (span->end_ns - span->start_ns - gaps_ns);
        if (unexplained_ns < LEAST_UNEXPLAINED_NS)
            g_array_set_size(blocks, first);
        for (unsigned i = first; i < blocks->len; i++) {
            Wait *gap = &g_array_index(blocks, Wait, i);
            gap->start_ns = gap->end_ns - (int64_t)((__int128)(gap->end_ns - gap->start_ns) *
                                                    unexplained_ns / MAX(gaps_ns, 1));
        }
    }
    g_array_append_vals(waits, blocks->data, blocks->len);
}

static int64_t end_of(const Result *result, uint32_t thread_id)
{
    int64_t end_ns = result->threads[thread_id].end_ns;
    return end_ns < 0 ? result->run.elapsed_ns : MIN(end_ns, result->run.elapsed_ns);
}

/* Estimated spans leave out the time off a CPU whose state is in doubt. */
static void fill_hole(GArray *spans, int64_t start_ns, int64_t end_ns)
{
    ThreadSpan hole = {start_ns, end_ns, .blocked_ns = end_ns - start_ns};
    if (hole.blocked_ns > LONGEST_READY_NS)
        g_array_append_val(spans, hole);
}

static bool add_unexplained_blocks(Walk *walk, GError **error)
{
    const Result *result = walk->result;
    g_autoptr(GArray) all = thread_spans_read(result, 0, INT64_MAX, error);
    if (!all)
        return false;
    sort_waits(walk);
    unsigned next = 0;
    for (uint32_t id = 1; id < result->thread_count; id++) {
        g_autoptr(GArray) spans = g_array_new(false, false, sizeof(ThreadSpan));
        int64_t at_ns = MAX(result->threads[id].start_ns, 0);
        for (; next < all->len && g_array_index(all, ThreadSpan, next).thread_id == id; next++) {
            const ThreadSpan *span = &g_array_index(all, ThreadSpan, next);
            fill_hole(spans, at_ns, span->start_ns);
            g_array_append_vals(spans, span, 1);
            at_ns = span->end_ns;
        }
        fill_hole(spans, at_ns, end_of(result, id));
        add_thread_blocks(&walk->tracks[id], (const ThreadSpan *)spans->data, spans->len);
    }
    return true;
}

/* The thread that ended the program was there at the end, and not in a wait. Where a signal ended
 * it, or nothing did, the same rule finds one that was still at work, or else the main thread. */
static uint32_t choose_last_thread(const Walk *walk)
{
    const Result *result = walk->result;
    int64_t last_ns = 0;
    for (uint32_t id = 1; id < result->thread_count; id++)
        last_ns = MAX(last_ns, end_of(result, id));
    int32_t root_pid = result->process_count > 1 ? result->processes[1].pid : 0;

    uint32_t best = 0;
    int best_rank = -1;
    for (uint32_t id = 1; id < result->thread_count; id++) {
        const StoreThread *thread = &result->threads[id];
        int rank = 8 * (end_of(result, id) >= last_ns - EXIT_SLACK_NS) +
                   4 * !walk->tracks[id].ends_waiting +
                   2 * (result->processes[thread->process_id].pid == root_pid) +
                   (thread->tid == root_pid);
        if (rank > best_rank || (rank == best_rank && end_of(result, id) >= end_of(result, best))) {
            best = id;
            best_rank = rank;
        }
    }
    return best;
}

/* A wait in progress has no waker yet, but its holder will be that. */
static void follow_holders(Walk *walk)
{
    for (;;) {
        Track *track = &walk->tracks[walk->thread_id];
        uint32_t holder_id = track->last_holder_id;
        if (!holder_id || end_of(walk->result, holder_id) < walk->now_ns)
            return;
        track->last_holder_id = 0; /* a cycle is gone round once */
        walk->awaited_since_ns = track->last_wait_ns;
        walk->thread_id = holder_id;
    }
}

static void go_back(Walk *walk, int64_t to_ns, PathClass class, uint32_t stack_id)
{
    PathSegment segment = {MAX(to_ns, 0), walk->now_ns, walk->thread_id, stack_id, class};
    if (!stack_id && (class == PATH_BLOCKED || class == PATH_HAND_OVER))
        segment.stack_id = walk->no_stack_id;
    if (segment.start_ns >= segment.end_ns)
        return;
    walk->visit(&segment, walk->context);
    walk->now_ns = segment.start_ns;
}

static void run_back(Walk *walk, int64_t to_ns)
{
    go_back(walk, MAX(to_ns, walk->awaited_since_ns), PATH_AWAITED, 0);
    go_back(walk, to_ns, PATH_RUNNING, 0);
}

static bool take_previous_wait(Walk *walk, Wait *wait)
{
    GArray *waits = walk->tracks[walk->thread_id].waits;
    while (waits && waits->len > 0) {
        *wait = g_array_index(waits, Wait, waits->len - 1);
        g_array_set_size(waits, waits->len - 1);
        if (wait->start_ns < walk->now_ns)
            return true;
    }
    return false;
}

static void pass_wait(Walk *walk, const Wait *wait)
{
    run_back(walk, wait->end_ns);
    if (!wait->waker_id || wait->woken_ns > walk->now_ns) {
        go_back(walk, wait->start_ns, PATH_BLOCKED, wait->stack_id);
        return;
    }
    go_back(walk, MAX(wait->woken_ns, wait->start_ns), PATH_HAND_OVER, wait->stack_id);
    /* A waker that had acted before the wait began held nothing up. */
    if (wait->woken_ns > wait->start_ns) {
        walk->thread_id = wait->waker_id;
        walk->awaited_since_ns = wait->start_ns;
    }
}

static void pass_start(Walk *walk)
{
    const StoreThread *thread = &walk->result->threads[walk->thread_id];
    Track *track = &walk->tracks[walk->thread_id];
    run_back(walk, thread->start_ns);
    if (thread->creator_id && !track->start_passed)
        walk->thread_id = thread->creator_id;
    else
        go_back(walk, 0, PATH_BLOCKED, 0);
    track->start_passed = true;
}

static void walk_from_end(Walk *walk)
{
    sort_waits(walk);
    walk->thread_id = choose_last_thread(walk);
    if (walk->result->run.finished == 0)
        follow_holders(walk);
    while (walk->now_ns > 0) {
        Wait wait;
        if (take_previous_wait(walk, &wait))
            pass_wait(walk, &wait);
        else
            pass_start(walk);
    }
}

uint32_t path_stand_in_stack(const Result *result, const char *name)
{
    for (uint32_t id = 1; id < result->stack_count; id++)
        if (result->stacks[id].parent_id == 0 &&
            function_is_stand_in(result, stack_leaf_function(result, id), name))
            return id;
    return 0;
}

bool path_walk(const Result *result, PathVisitor *visit, void *context, GError **error)
{
    g_autofree Track *tracks = g_new0(Track, result->thread_count);
    Walk walk = {
        .result = result,
        .tracks = tracks,
        .visit = visit,
        .context = context,
        .no_stack_id = path_stand_in_stack(result, STORE_NO_STACK),
        .now_ns = result->run.elapsed_ns,
        .awaited_since_ns = INT64_MAX,
    };
    bool read = result_visit_waits(result, 0, INT64_MAX, keep_wait, &walk, error) &&
                add_unexplained_blocks(&walk, error);
    if (read)
        walk_from_end(&walk);
    for (uint32_t id = 0; id < result->thread_count; id++)
        g_clear_pointer(&tracks[id].waits, g_array_unref);
    return read;
}
