#include "analysis/stall/waits.h"

#include <string.h>

#include "analysis/callers.h"

/* Beyond this many peers, a call is not held against each of them. */
#define FEW_PEERS 64

/* Without the ending of a call for large counts. */
static size_t plain_length(const char *call)
{
    return strlen(call) - (g_str_has_suffix(call, "_c") ? 2 : 0);
}

static bool is_one_of(const char *call, const char *const *names)
{
    g_autofree char *plain = g_strndup(call, plain_length(call));
    return g_strv_contains(names, plain);
}

/* Such a call stands for the non-blocking ones that it completes. */
static bool is_completion(const char *call)
{
    return starts_with_any(call, (const char *[]){"MPI_Wait", "MPI_Test", "MPI_Request_", NULL});
}

/* No rank leaves one of these before all have entered it. */
static bool synchronizes(const char *call)
{
    static const char *const names[] = {"MPI_Barrier",
                                        "MPI_Allreduce",
                                        "MPI_Allgather",
                                        "MPI_Alltoall",
                                        "MPI_Comm_dup",
                                        "MPI_Comm_split_type",
                                        "MPI_Comm_split",
                                        "MPI_Reduce_scatter_block",
                                        "MPI_Win_create",
                                        "MPI_Win_allocate",
                                        NULL};
    return is_one_of(call, names);
}

static bool are_same_collective(const char *one, const char *other)
{
    return plain_length(one) == plain_length(other) && memcmp(one, other, plain_length(one)) == 0;
}

static void need_free(void *need)
{
    g_array_unref(((Need *)need)->awaited);
    g_free(need);
}

static Need *add_need(Waits *waits, RankSet *awaited, bool takes_any)
{
    if (!awaited)
        return NULL;
    Need *need = g_new(Need, 1);
    *need = (Need){waits->needs->len, awaited, takes_any};
    g_ptr_array_add(waits->needs, need);
    return need;
}

static void find_needs_of_messages(Waits *waits)
{
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    for (Wait *wait = waits->all; wait < waits->all + waits->count; wait++) {
        const StallCall *call = wait->call;
        if (!call->peers || (call->need != STORE_NEEDS_ANY && call->need != STORE_NEEDS_ALL))
            continue;
        wait->need = g_hash_table_lookup(known, call->peers)
                         ?: add_need(waits, rank_set_parse(call->peers, waits->size), true);
        g_hash_table_insert(known, (char *)call->peers, wait->need);
    }
}

/* By communicator, and the latest collective first. */
static int compare_collectives(const void *one, const void *other)
{
    const StallCall *a = (*(Wait *const *)one)->call, *b = (*(Wait *const *)other)->call;
    if (a->communicator != b->communicator)
        return a->communicator < b->communicator ? -1 : 1;
    return (a->ordinal < b->ordinal) - (a->ordinal > b->ordinal);
}

/* `entered` has those who are in a later collective of the communicator, and gains these. */
static void find_need_of_collective(Waits *waits, Wait **inside, unsigned count, RankSet *entered)
{
    const char *name = NULL, *peers = NULL;
    bool is_mismatched = false;
    for (unsigned i = 0; i < count; i++) {
        const StallCall *call = inside[i]->call;
        g_array_append_vals(entered, (&(RankRange){inside[i]->rank, inside[i]->rank}), 1);
        peers = peers ?: call->peers;
        if (!is_completion(call->call))
            is_mismatched |= !are_same_collective(name = name ?: call->call, call->call);
    }
    rank_set_tidy(entered);
    g_autoptr(RankSet) members = rank_set_parse(peers, waits->size);
    if (!members && !is_mismatched)
        return;
    Need *need = add_need(waits, rank_set_without(members ?: entered, entered),
                          !name || !synchronizes(name));
    need->is_mismatched = is_mismatched;
    for (unsigned i = 0; i < count; i++)
        inside[i]->need = need;
}

static void find_needs_of_collectives(Waits *waits)
{
    g_autoptr(GPtrArray) list = g_ptr_array_new();
    for (Wait *wait = waits->all; wait < waits->all + waits->count; wait++)
        if (wait->call->need == STORE_NEEDS_COLLECTIVE && wait->call->communicator &&
            wait->call->ordinal > 0)
            g_ptr_array_add(list, wait);
    g_ptr_array_sort(list, compare_collectives);
    Wait **sorted = (Wait **)list->pdata;
    g_autoptr(RankSet) entered = rank_set_new();
    for (unsigned from = 0, to = 0; from < list->len; from = to) {
        while (to < list->len && compare_collectives(&sorted[from], &sorted[to]) == 0)
            to++;
        if (from && sorted[from]->call->communicator != sorted[from - 1]->call->communicator)
            g_array_set_size(entered, 0);
        find_need_of_collective(waits, sorted + from, to - from, entered);
    }
}

/* These are in terms of the two leeways that tell which way messages go. */
#define BOTH_WAYS (STORE_LEEWAY_SENDS | STORE_LEEWAY_RECEIVES)

static unsigned opposite(unsigned ways)
{
    return (ways & STORE_LEEWAY_SENDS ? STORE_LEEWAY_RECEIVES : 0) |
           (ways & STORE_LEEWAY_RECEIVES ? STORE_LEEWAY_SENDS : 0);
}

static unsigned ways_of(const StallCall *call)
{
    static const char *const sends[] = {"MPI_Send", "MPI_Ssend", "MPI_Rsend", "MPI_Bsend", NULL};
    static const char *const receives[] = {"MPI_Recv",   "MPI_Mrecv",   "MPI_Probe", "MPI_Mprobe",
                                           "MPI_Iprobe", "MPI_Improbe", NULL};
    if (call->need == STORE_NEEDS_COLLECTIVE)
        return 0;
    if (is_completion(call->call))
        return call->leeway & BOTH_WAYS ?: BOTH_WAYS;
    if (is_one_of(call->call, sends))
        return STORE_LEEWAY_SENDS;
    return is_one_of(call->call, receives) ? STORE_LEEWAY_RECEIVES : BOTH_WAYS;
}

/* What `peer` may be doing with `rank`: in its open calls, or by requests that it made before. */
static unsigned ways_towards(const Waits *waits, const uint8_t *ways, int32_t peer, int32_t rank)
{
    unsigned found = 0;
    for (unsigned i = waits->first_of[peer]; i < waits->first_of[peer + 1]; i++) {
        const Wait *wait = &waits->all[i];
        found |= wait->call->leeway & BOTH_WAYS;
        if (!wait->need || rank_set_has(wait->need->awaited, rank))
            found |= ways[i];
    }
    return found;
}

static bool may_be_transferring(const Waits *waits, const uint8_t *ways, unsigned ways_of_all,
                                const Wait *wait)
{
    unsigned wanted = opposite(ways[wait - waits->all]);
    const RankSet *awaited = wait->need->awaited;
    if (awaited->len > FEW_PEERS || rank_set_count(awaited) > FEW_PEERS)
        return wanted & ways_of_all;
    EACH_RANGE (range, awaited)
        for (int32_t peer = range->first; peer <= range->last; peer++)
            if (wanted & ways_towards(waits, ways, peer, wait->rank))
                return true;
    return false;
}

static void find_doubts(Waits *waits)
{
    g_autofree uint8_t *ways = g_new(uint8_t, waits->count);
    unsigned ways_of_all = 0;
    for (unsigned i = 0; i < waits->count; i++) {
        ways[i] = (uint8_t)ways_of(waits->all[i].call);
        ways_of_all |= ways[i] | (waits->all[i].call->leeway & BOTH_WAYS);
    }
    for (Wait *wait = waits->all; wait < waits->all + waits->count; wait++) {
        const StallCall *call = wait->call;
        if (!wait->need || wait->need->is_mismatched)
            continue;
        if (call->leeway & STORE_LEEWAY_STOPPED)
            wait->doubt = DOUBT_STOPPED;
        else if (call->leeway & STORE_LEEWAY_POLLING)
            wait->doubt = DOUBT_POLLING;
        else if (call->leeway & STORE_LEEWAY_THREADS)
            wait->doubt = DOUBT_THREADS;
        else if (call->need == STORE_NEEDS_COLLECTIVE)
            wait->doubt = synchronizes(call->call) ? DOUBT_NONE : DOUBT_PASSED;
        else if (may_be_transferring(waits, ways, ways_of_all, wait))
            wait->doubt = DOUBT_TRANSFER;
    }
}

void waits_init(Waits *waits, const StallRank *ranks, int32_t size)
{
    *waits = (Waits){ranks, size, .first_of = g_new(unsigned, size + 1),
                     .needs = g_ptr_array_new_with_free_func(need_free)};
    GArray *all = g_array_new(false, false, sizeof(Wait));
    for (int32_t rank = 0; rank < size; rank++) {
        waits->first_of[rank] = all->len;
        for (unsigned i = 0; i < ranks[rank].call_count; i++)
            g_array_append_vals(all, (&(Wait){rank, &ranks[rank].calls[i]}), 1);
    }
    waits->first_of[size] = waits->count = all->len;
    waits->all = (Wait *)g_array_free(all, false);
    if (waits->count == 0)
        return;
    find_needs_of_messages(waits);
    find_needs_of_collectives(waits);
    find_doubts(waits);
}

void waits_clear(Waits *waits)
{
    g_free(waits->all);
    g_free(waits->first_of);
    g_ptr_array_unref(waits->needs);
}
