#include "analysis/stall/stall.h"

#include "analysis/stall/inquiry.h"

static bool any_waiter_is(const Waits *waits, const bool *stuck)
{
    for (unsigned i = 0; i < waits->count; i++)
        if (stuck[waits->all[i].rank])
            return true;
    return false;
}

static StallVerdict judge(const Waits *waits, bool **stuck)
{
    *stuck = waits_find_stuck(waits, true);
    if (any_waiter_is(waits, *stuck))
        return STALL_DEADLOCK;
    g_free(*stuck);
    *stuck = waits_find_stuck(waits, false);
    return any_waiter_is(waits, *stuck) ? STALL_DOUBTFUL : STALL_HELD_UP;
}

Stall *stall_explain(const StallRank *ranks, int32_t size)
{
    Inquiry inquiry = {0};
    waits_init(&inquiry.waits, ranks, size);
    Stall *stall = NULL;
    if (inquiry.waits.count > 0) {
        inquiry.verdict = judge(&inquiry.waits, &inquiry.is_stuck);
        inquiry.is_cause = g_new0(bool, size);
        g_autofree char *headline = inquiry.verdict == STALL_HELD_UP
                                        ? inquiry_trace_delay(&inquiry)
                                        : inquiry_trace_deadlock(&inquiry);
        stall = g_new(Stall, 1);
        *stall = (Stall){inquiry.verdict, .stories = g_array_new(false, false, sizeof(StallStory)),
                         .strings = g_string_chunk_new(1024)};
        stall->headline = g_string_chunk_insert(stall->strings, headline);
        for (int32_t rank = 0; rank < size; rank++)
            stall->waiting_ranks += ranks[rank].standing == STANDING_WAITING;
        stall->for_ns = INT64_MAX;
        for (unsigned i = 0; i < inquiry.waits.count; i++)
            stall->for_ns = MIN(stall->for_ns, inquiry.waits.all[i].call->for_ns);
        inquiry_tell_stories(&inquiry, stall);
    }
    g_free(inquiry.is_stuck);
    g_free(inquiry.is_cause);
    waits_clear(&inquiry.waits);
    return stall;
}

void stall_free(Stall *stall)
{
    g_array_unref(stall->stories);
    g_string_chunk_free(stall->strings);
    g_free(stall);
}

const char *stall_verdict_name(StallVerdict verdict)
{
    static const char *const names[STALL_VERDICTS] = {"held_up", "possible_deadlock", "deadlock"};
    return names[verdict];
}

const char *standing_phrase(Standing standing, bool is_plural)
{
    static const char *const phrases[][2] = {
        [STANDING_UNHEARD] = {"has not been heard from", "have not been heard from"},
        [STANDING_COMPUTING] = {"is outside MPI", "are outside MPI"},
        [STANDING_CALLING] = {"is still making calls", "are still making calls"},
        [STANDING_FINALIZED] = {"has called MPI_Finalize", "have called MPI_Finalize"},
        [STANDING_ABORTED] = {"has called MPI_Abort", "have called MPI_Abort"},
        [STANDING_DIED] = {"has died", "have died"},
    };
    return phrases[standing][is_plural];
}
