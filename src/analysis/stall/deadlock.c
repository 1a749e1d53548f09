/* Follows one wait of each stuck rank. Every such trail ends in a cycle, at a mismatched collective
 * or at a rank that has ended, and those ends are the causes. */
#include "analysis/stall/inquiry.h"
#include "analysis/units.h"

#define MOST_LINKS 4 /* that are spelled out */

typedef struct {
    Inquiry *inquiry;
    /* For each rank, the first from it on that is stuck in a call, or has ended; else `size`. */
    int32_t *next_waiting, *next_ended;
} Trails;

static const Wait *wait_of(const Waits *waits, int32_t rank)
{
    return &waits->all[waits->first_of[rank]];
}

static int32_t *index_next(const Inquiry *inquiry, bool of_waiting)
{
    int32_t size = inquiry->waits.size, *next = g_new(int32_t, size + 1);
    next[size] = size;
    for (int32_t rank = size - 1; rank >= 0; rank--) {
        bool is_waiting = inquiry->waits.ranks[rank].standing == STANDING_WAITING;
        next[rank] = inquiry->is_stuck[rank] && is_waiting == of_waiting ? rank : next[rank + 1];
    }
    return next;
}

static int32_t find_other(const Wait *wait, const int32_t *next)
{
    EACH_RANGE (range, wait->need->awaited) {
        int32_t found = next[range->first];
        if (found == wait->rank)
            found = next[found + 1];
        if (found <= range->last)
            return found;
    }
    return -1;
}

/* The rank itself, if the trail ends there. */
static int32_t follow(const Trails *trails, int32_t rank)
{
    const Waits *waits = &trails->inquiry->waits;
    if (waits->ranks[rank].standing != STANDING_WAITING)
        return rank;
    const Wait *wait = wait_of(waits, rank);
    if (wait->need->is_mismatched)
        return rank;
    int32_t ended = find_other(wait, trails->next_ended);
    int32_t waiting = find_other(wait, trails->next_waiting);
    if (ended >= 0 && (waiting < 0 || !wait->need->takes_any))
        return ended;
    return waiting >= 0 ? waiting : rank;
}

static void tell_mismatch(const Waits *waits, const Need *need, GString *text)
{
    g_autoptr(GPtrArray) calls = g_ptr_array_new();
    g_autoptr(GPtrArray) sets = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (const Wait *wait = waits->all; wait < waits->all + waits->count; wait++) {
        unsigned at = calls->len;
        if (wait->need != need)
            continue;
        if (!g_ptr_array_find_with_equal_func(calls, wait->call->call, g_str_equal, &at)) {
            if (calls->len == MOST_LINKS)
                continue;
            g_ptr_array_add(calls, (char *)wait->call->call);
            g_ptr_array_add(sets, rank_set_new());
        }
        rank_set_append(sets->pdata[at], wait->rank, wait->rank);
    }
    g_string_append(text, "mismatched collectives on one communicator, with ");
    for (unsigned i = 0; i < calls->len; i++) {
        g_autofree char *ranks = rank_set_phrase(sets->pdata[i]);
        const char *joint = i + 1 < calls->len ? ", " : " and ";
        g_string_append_printf(text, "%s%s in %s", i ? joint : "", ranks, (char *)calls->pdata[i]);
    }
}

static void tell_link(const Waits *waits, int32_t rank, int32_t next, GString *text)
{
    const Wait *wait = wait_of(waits, rank);
    bool has_choice = wait->need->takes_any && rank_set_count(wait->need->awaited) > 1;
    g_string_append_printf(text, " waits in %s for %s", wait->call->call,
                           has_choice && next != rank ? "peers such as " : "");
    if (next == rank)
        g_string_append(text, "itself");
    else
        g_string_append_printf(text, "rank %d", next);
}

static void tell_cycle(const Trails *trails, int32_t start, GString *text)
{
    const Waits *waits = &trails->inquiry->waits;
    int64_t length = 1;
    for (int32_t rank = follow(trails, start); rank != start; rank = follow(trails, rank))
        length++;
    g_string_append_printf(text, "rank %d", start);
    int32_t rank = start;
    for (int link = 0; link < (length > MOST_LINKS ? 2 : length); link++) {
        g_string_append(text, link ? ", which" : "");
        tell_link(waits, rank, follow(trails, rank), text);
        rank = follow(trails, rank);
    }
    if (length > MOST_LINKS)
        g_string_append_printf(text, ", and so on round a cycle of %s ranks",
                               units_count(length).text);
    const StallCall *first = wait_of(waits, start)->call;
    const StallCall *second = wait_of(waits, follow(trails, start))->call;
    if (length == 2 && first->communicator && second->communicator &&
        first->communicator != second->communicator)
        g_string_append(text, ", on another communicator");
}

/* `before` leads to `end`, unless they are the same. */
static void tell_end(const Trails *trails, int32_t before, int32_t end, GString *text)
{
    const Waits *waits = &trails->inquiry->waits;
    Standing standing = waits->ranks[end].standing;
    if (standing != STANDING_WAITING) {
        g_string_append_printf(text, "rank %d", before);
        tell_link(waits, before, end, text);
        g_string_append_printf(text, ", which %s", standing_phrase(standing, false));
    } else if (wait_of(waits, end)->need->is_mismatched) {
        tell_mismatch(waits, wait_of(waits, end)->need, text);
    } else {
        tell_cycle(trails, end, text);
    }
}

/* A doubt on the trail says most. There is always one among the stuck. */
static const char *tell_doubt(const Trails *trails, int32_t start)
{
    static const char *const doubts[] = {
        [DOUBT_TRANSFER] = " It may only be a long transfer; if not, check tags and communicators.",
        [DOUBT_PASSED] = " That collective may only be slow, if the others have left it.",
        [DOUBT_THREADS] = " But another thread of theirs may yet make the missing call.",
        [DOUBT_POLLING] = " But a rank that polls may give up, or have other work.",
        [DOUBT_STOPPED] = " But one is stopped, by a debugger or a signal, and may yet go on.",
    };
    const Waits *waits = &trails->inquiry->waits;
    Doubt doubt = DOUBT_NONE;
    for (int32_t rank = start, steps = 0; !doubt && steps < waits->size; steps++) {
        if (waits->ranks[rank].standing == STANDING_WAITING)
            doubt = wait_of(waits, rank)->doubt;
        rank = follow(trails, rank);
    }
    for (unsigned i = 0; !doubt && i < waits->count; i++)
        if (trails->inquiry->is_stuck[waits->all[i].rank])
            doubt = waits->all[i].doubt;
    return doubts[doubt] ?: "";
}

/* Ranks that have ended are causes wherever a stuck rank misses them, on its trail or not. */
static void blame_ended(const Trails *trails)
{
    const Waits *waits = &trails->inquiry->waits;
    g_autofree bool *is_seen = g_new0(bool, waits->needs->len);
    g_autoptr(RankSet) missed = rank_set_new();
    for (const Wait *wait = waits->all; wait < waits->all + waits->count; wait++) {
        if (!trails->inquiry->is_stuck[wait->rank] || is_seen[wait->need->index])
            continue;
        is_seen[wait->need->index] = true;
        g_array_append_vals(missed, wait->need->awaited->data, wait->need->awaited->len);
    }
    rank_set_tidy(missed);
    EACH_RANGE (range, missed)
        for (int32_t rank = range->first; rank <= range->last; rank++)
            trails->inquiry->is_cause[rank] |= waits->ranks[rank].standing > STANDING_WAITING;
}

char *inquiry_trace_deadlock(Inquiry *inquiry)
{
    int32_t size = inquiry->waits.size;
    g_autofree int32_t *next_waiting = index_next(inquiry, true);
    g_autofree int32_t *next_ended = index_next(inquiry, false);
    Trails trails = {inquiry, next_waiting, next_ended};
    g_autofree int32_t *trail_of = g_new0(int32_t, size); /* its start, counted from 1 */
    GString *text =
        g_string_new(inquiry->verdict == STALL_DEADLOCK ? "Deadlock: " : "Possible deadlock: ");
    int64_t cycles = 0;
    for (int32_t start = next_waiting[0]; start < size; start = next_waiting[start + 1]) {
        int32_t before = start, rank = start;
        for (; !trail_of[rank]; rank = follow(&trails, rank)) {
            trail_of[rank] = start + 1;
            before = inquiry->waits.ranks[rank].standing == STANDING_WAITING ? rank : before;
        }
        if (trail_of[rank] != start + 1)
            continue;
        if (start == next_waiting[0]) {
            tell_end(&trails, before, rank, text);
            g_string_append_c(text, '.');
            if (inquiry->verdict == STALL_DOUBTFUL)
                g_string_append(text, tell_doubt(&trails, rank == before ? rank : before));
        } else {
            cycles += follow(&trails, rank) != rank;
        }
        for (; !inquiry->is_cause[rank]; rank = follow(&trails, rank))
            inquiry->is_cause[rank] = true;
    }
    if (cycles)
        g_string_append_printf(text, " Other ranks form %s more cycle%s.", units_count(cycles).text,
                               cycles == 1 ? "" : "s");
    blame_ended(&trails);
    return g_string_free(text, false);
}
