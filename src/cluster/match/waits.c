#include "cluster/match/waits.h"

#include "cluster/match/delays.h"
#include "cluster/match/totals.h"
#include "store/mpi_writer.h"

/* Polls that follow one another this closely leave no room for work. */
#define TIGHT_GAP_NS 1000
/* Less time than this between two calls is no absence from MPI. */
#define SHORTEST_ABSENCE_NS 100000
/* No transfer that gets on is slower than this, which is 100 MB/s. */
#define SLOWEST_BYTE_NS 10

/* A thread's time outside MPI, and the call that ended it. */
typedef struct {
    int64_t left_ns;
    int64_t back_ns;
    uint32_t site_id;
} Absence;

/* Those that found nothing, with no other call between them. */
typedef struct {
    int64_t start_ns;
    int64_t inside_ns;
    int64_t count;
} Polls;

typedef struct {
    Call *call;
    int64_t end_ns; /* of its last step */
    Polls polls;
    Absence absence; /* its latest */
} Thread;

typedef struct {
    Thread *threads;
    bool *is_poll; /* by site */
} PartState;

struct Waits {
    const MergePart *parts;
    size_t count;
    PartState *states;
    StoreWriter *writer;
    Totals *totals;
    Delays *delays;
};

typedef struct {
    Culprit culprit; /* without a part, there is none */
    int64_t from_ns;
    int64_t until_ns;
    StoreMpiPattern pattern;
} Cause;

/* The surer come first, and the others get only the time that those leave unexplained. */
typedef enum {
    NEEDED,    /* the call could not end without it */
    SUSPECTED, /* the call might have, as an eager send does, but was still going on */
    ABSENT,    /* it had begun its part, and then left MPI */
    GROUNDS,
} Ground;

struct Call {
    Waits *waits;
    const MergePart *part;
    size_t holders;
    uint32_t thread_id; /* these two are the merged result's */
    uint32_t site_id;
    int64_t polled_ns;   /* when the polls that led up to it began; or else its start */
    double polled_share; /* of the time since then, what was waiting rather than work */
    int64_t start_ns;
    int64_t end_ns;
    Absence absence;       /* its thread's latest */
    Cause causes[GROUNDS]; /* the latest on each */
};

static bool is_poll(const char *call)
{
    return g_str_has_prefix(call, "MPI_Test") || g_str_equal(call, "MPI_Iprobe") ||
           g_str_equal(call, "MPI_Improbe") || g_str_equal(call, "MPI_Request_get_status");
}

Waits *waits_new(const MergePart *parts, size_t count, StoreWriter *writer)
{
    PartState *states = g_new(PartState, count);
    size_t sites = 0;
    for (size_t i = 0; i < count; i++) {
        const Result *result = parts[i].result;
        states[i] =
            (PartState){g_new0(Thread, result->thread_count), g_new0(bool, result->mpi_site_count)};
        for (uint32_t id = 1; id < result->mpi_site_count; id++)
            states[i].is_poll[id] = is_poll(result->mpi_sites[id].call);
        sites += result->mpi_site_count;
    }
    Waits waits = {parts, count, states, writer, totals_new(sites), delays_new(parts, count)};
    return g_memdup2(&waits, sizeof waits);
}

static Call *call_new(Waits *waits, const MergePart *part, const StoreMpiStep *step, Polls polls,
                      Absence absence)
{
    Call *call = g_new(Call, 1);
    *call = (Call){
        .waits = waits,
        .part = part,
        .holders = 1,
        .thread_id = part->thread_base + step->thread_id,
        .site_id = part->site_base + step->site_id,
        .polled_ns = polls.count > 0 ? polls.start_ns : step->start_ns,
        .polled_share = 1,
        .start_ns = step->start_ns,
        .end_ns = step->end_ns,
        .absence = absence,
    };
    int64_t polling_ns = call->start_ns - call->polled_ns;
    if (polls.count > 0 && (polling_ns - polls.inside_ns) / polls.count > TIGHT_GAP_NS)
        call->polled_share = (double)polls.inside_ns / (double)polling_ns;
    return call;
}

Call *waits_take_step(Waits *waits, const MergePart *part, const StoreMpiStep *taken)
{
    const PartState *state = &waits->states[part - waits->parts];
    Thread *thread = &state->threads[taken->thread_id];
    if (thread->call && taken->calls == 0 && taken->end_ns == thread->end_ns)
        return thread->call;
    call_release(g_steal_pointer(&thread->call));

    StoreMpiStep step = *taken;
    /* The steps of one call have the same times; other overlaps are not to be believed. */
    if (step.calls > 0 || step.end_ns != thread->end_ns)
        step.start_ns = MIN(MAX(step.start_ns, thread->end_ns), step.end_ns);
    if (step.start_ns - thread->end_ns >= SHORTEST_ABSENCE_NS)
        thread->absence = (Absence){thread->end_ns, step.start_ns, step.site_id};
    thread->end_ns = MAX(thread->end_ns, step.end_ns);
    Polls polls = state->is_poll[step.site_id] ? thread->polls : (Polls){0};
    thread->polls = (Polls){0};
    if (step.ends)
        thread->call = call_new(waits, part, &step, polls, thread->absence);
    else if (state->is_poll[step.site_id])
        thread->polls = (Polls){
            .start_ns = polls.count > 0 ? polls.start_ns : step.start_ns,
            .inside_ns = polls.inside_ns + MAX(step.end_ns - step.start_ns - step.gap_ns, 0),
            .count = polls.count + CLAMP(step.calls, 1, UINT32_MAX),
        };
    return thread->call;
}

Call *call_hold(Call *call)
{
    if (call)
        call->holders++;
    return call;
}

static Cause cause_of(const Side *late, StoreMpiPattern pattern)
{
    return (Cause){
        {late->part, late->thread_id, late->posted_site_id}, 0, late->posted_ns, pattern};
}

/* A rank that is late with both a send and a receive counts as a sender. */
static void keep_latest(Call *call, Ground ground, Cause cause)
{
    Cause *kept = &call->causes[ground];
    if (!kept->culprit.part || cause.until_ns > kept->until_ns ||
        (cause.until_ns == kept->until_ns && cause.pattern < kept->pattern))
        *kept = cause;
}

/* How much too soon a call may seem to end, by another node's clock. A brief one gets little
 * benefit of that doubt, since it more likely waited for nothing. */
static int64_t doubt_of_end_ns(const Call *call, const Side *late)
{
    int64_t doubt_ns = part_clock_doubt_ns(call->part, late->part);
    return doubt_ns == STORE_UNKNOWN ? 0 : MIN(doubt_ns, call->end_ns - call->start_ns);
}

void call_blame(Call *call, const Side *late, StoreMpiPattern pattern)
{
    if (!call || late->posted_ns <= call->polled_ns)
        return;
    /* A send that has ended needed no receive. Other calls can only seem to end too soon. */
    if (pattern != STORE_LATE_RECEIVER)
        keep_latest(call, NEEDED, cause_of(late, pattern));
    else if (late->posted_ns - doubt_of_end_ns(call, late) < call->end_ns)
        keep_latest(call, SUSPECTED, cause_of(late, pattern));
}

/* Whether the call ended sooner after something came than it had been going on without it. */
static bool was_released_by(const Call *call, const Cause *cause, int64_t least_ns)
{
    int64_t before_ns = cause->until_ns - MAX(call->polled_ns, cause->from_ns);
    return cause->until_ns < call->end_ns && before_ns > least_ns &&
           before_ns > call->end_ns - cause->until_ns;
}

void call_suspect(Call *call, const Side *late, StoreMpiPattern pattern)
{
    Cause cause = cause_of(late, pattern);
    if (call && was_released_by(call, &cause, 0))
        keep_latest(call, SUSPECTED, cause);
}

int64_t side_back_ns(const Side *side)
{
    return side->call && side->call->absence.left_ns >= side->posted_ns
               ? side->call->absence.back_ns
               : 0;
}

void call_suspect_absence(Call *call, const Side *other, StoreMpiPattern pattern)
{
    if (!call || call == other->call || side_back_ns(other) == 0)
        return;
    const Absence *absence = &other->call->absence;
    Cause cause = {
        {other->part, other->call->thread_id - other->part->thread_base, absence->site_id},
        absence->left_ns,
        absence->back_ns,
        pattern};
    int64_t transfer_ns = MIN(other->bytes, INT64_MAX / SLOWEST_BYTE_NS) * SLOWEST_BYTE_NS;
    if (was_released_by(call, &cause, MAX(transfer_ns, SHORTEST_ABSENCE_NS)))
        keep_latest(call, ABSENT, cause);
}

/* Returns how far the call's time is now accounted for. */
static int64_t write_wait(const Call *call, const Cause *cause, int64_t from_ns)
{
    int64_t until_ns = MIN(cause->until_ns, call->end_ns);
    if (!cause->culprit.part || until_ns <= from_ns)
        return from_ns;
    from_ns = MAX(from_ns, cause->from_ns);
    int64_t polling_ns = MAX(MIN(until_ns, call->start_ns) - from_ns, 0);
    StoreMpiWait wait = {
        .start_ns = from_ns + (int64_t)((double)polling_ns * (1 - call->polled_share)),
        .end_ns = until_ns,
        .thread_id = call->thread_id,
        .site_id = call->site_id,
        .late_site_id = cause->culprit.part->site_base + cause->culprit.site_id,
        .pattern = cause->pattern,
    };
    if (wait.start_ns < wait.end_ns) {
        store_writer_add_mpi_wait(call->waits->writer, &wait);
        totals_add(call->waits->totals, &wait);
        delays_add(call->waits->delays, &cause->culprit, wait.start_ns, wait.end_ns);
    }
    return until_ns;
}

void call_release(Call *call)
{
    if (!call || --call->holders > 0)
        return;
    int64_t explained_ns = call->polled_ns;
    for (int ground = 0; ground < GROUNDS; ground++)
        explained_ns = write_wait(call, &call->causes[ground], explained_ns);
    g_free(call);
}

bool waits_finish(Waits *waits, GError **error)
{
    for (size_t i = 0; i < waits->count; i++) {
        for (uint32_t id = 1; id < waits->parts[i].result->thread_count; id++)
            call_release(waits->states[i].threads[id].call);
        g_free(waits->states[i].threads);
        g_free(waits->states[i].is_poll);
    }
    totals_finish(waits->totals, waits->writer);
    bool good = delays_finish(waits->delays, waits->writer, error);
    g_free(waits->states);
    g_free(waits);
    return good;
}
