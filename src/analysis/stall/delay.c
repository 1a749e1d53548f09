/* With no deadlock, the causes are the ranks that are waited for and wait for nobody. */
#include <string.h>

#include "analysis/stall/inquiry.h"
#include "analysis/units.h"

static void mark_causes(Inquiry *inquiry)
{
    const Waits *waits = &inquiry->waits;
    g_autoptr(RankSet) awaited = rank_set_new();
    for (unsigned i = 0; i < waits->needs->len; i++) {
        const RankSet *some = ((const Need *)waits->needs->pdata[i])->awaited;
        g_array_append_vals(awaited, some->data, some->len);
    }
    rank_set_tidy(awaited);
    EACH_RANGE (range, awaited)
        for (int32_t rank = range->first; rank <= range->last; rank++)
            inquiry->is_cause[rank] = waits->ranks[rank].standing < STANDING_WAITING;
    for (const Wait *wait = waits->all; wait < waits->all + waits->count; wait++)
        if (!wait->need || wait->need->awaited->len == 0)
            inquiry->is_cause[wait->rank] = true;
}

/* Computing ranks say most, and those that are merely in a call least. */
static int32_t choose_cause(const Inquiry *inquiry)
{
    static const int interest[] = {[STANDING_COMPUTING] = 4,
                                   [STANDING_UNHEARD] = 3,
                                   [STANDING_CALLING] = 2,
                                   [STANDING_WAITING] = 1};
    const StallRank *ranks = inquiry->waits.ranks;
    int32_t chosen = inquiry->waits.all[0].rank;
    for (int32_t rank = 0, best = 0; rank < inquiry->waits.size; rank++) {
        if (inquiry->is_cause[rank] && interest[ranks[rank].standing] > best) {
            best = interest[ranks[rank].standing];
            chosen = rank;
        }
    }
    return chosen;
}

static bool are_alike(const StallRank *one, const StallRank *other)
{
    return one->standing == other->standing &&
           (one->standing != STANDING_WAITING || g_str_equal(one->calls->call, other->calls->call));
}

static char *tell_open_call(const Waits *waits, int32_t rank, const RankSet *alike)
{
    const Wait *wait = &waits->all[waits->first_of[rank]];
    g_autofree char *ranks = rank_set_phrase(alike);
    return g_strdup_printf(
        "Held up: %s %s in %s%s.", ranks, rank_set_count(alike) == 1 ? "is" : "are",
        wait->call->call,
        wait->need ? ", which all have entered. It is slow, or their arguments do not agree"
                   : ". Whom that waits for is not known");
}

char *inquiry_trace_delay(Inquiry *inquiry)
{
    const Waits *waits = &inquiry->waits;
    mark_causes(inquiry);
    int32_t chosen = choose_cause(inquiry);
    const StallRank *cause = &waits->ranks[chosen];
    g_autoptr(RankSet) alike = rank_set_new();
    g_autoptr(RankSet) waiting = rank_set_new();
    const char *place = cause->place;
    bool has_others = false;
    for (int32_t rank = 0; rank < waits->size; rank++) {
        const StallRank *other = &waits->ranks[rank];
        if (inquiry->is_cause[rank] && are_alike(cause, other)) {
            rank_set_append(alike, rank, rank);
            place = g_strcmp0(place, other->place) == 0 ? place : NULL;
        } else if (other->standing == STANDING_WAITING) {
            rank_set_append(waiting, rank, rank);
        } else {
            has_others |= inquiry->is_cause[rank];
        }
    }
    if (cause->standing == STANDING_WAITING)
        return tell_open_call(waits, chosen, alike);
    g_autofree char *waiters = rank_set_phrase(waiting);
    g_autofree char *causes = rank_set_phrase(alike);
    bool is_plural = rank_set_count(alike) > 1;
    const char *leaf = place ? g_strrstr(place, " > ") : NULL;
    return g_strdup_printf("Held up: %s wait%s for %s, which %s%s%s%s.", waiters,
                           rank_set_count(waiting) == 1 ? "s" : "", causes,
                           standing_phrase(cause->standing, is_plural),
                           place ? ", last seen in " : "", leaf ? leaf + strlen(" > ") : place ?: "",
                           has_others ? ", and for others" : "");
}
