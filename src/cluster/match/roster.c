#include "cluster/match/roster.h"

#include "cluster/match/pending.h"

struct Roster {
    const MergePart *parts;
    GArray *ranks;         /* RosterRank, by world and rank */
    GPtrArray *by_process; /* for each part, an array of pointers to those */
    GHashTable *communicators;
};

typedef struct {
    PendingKey key;
    RosterCommunicator communicator;
} CommunicatorEntry;

static int by_world_and_rank(const void *left, const void *right)
{
    const StoreRank *a = ((const RosterRank *)left)->row, *b = ((const RosterRank *)right)->row;
    if (a->world != b->world)
        return a->world < b->world ? -1 : 1;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

static void list_ranks(Roster *roster, size_t count)
{
    for (const MergePart *part = roster->parts; part < roster->parts + count; part++) {
        g_ptr_array_add(roster->by_process, g_new0(RosterRank *, part->result->process_count));
        for (uint32_t i = 1; i < part->result->rank_count; i++)
            g_array_append_val(roster->ranks, ((RosterRank){&part->result->ranks[i], part, 0}));
    }
    g_array_sort(roster->ranks, by_world_and_rank);
    for (unsigned i = 0; i < roster->ranks->len; i++) {
        RosterRank *rank = &g_array_index(roster->ranks, RosterRank, i);
        rank->world = i > 0 && rank[-1].row->world == rank->row->world ? rank[-1].world : i;
        RosterRank **by_process = roster->by_process->pdata[rank->part - roster->parts];
        by_process[rank->row->process_id] = rank;
    }
}

static void add_member(Roster *roster, const MergePart *part, const StoreMpiMember *member)
{
    PendingKey key = {.communicator = member->communicator,
                      .world = roster_rank_of(roster, part, member->process_id)->world};
    CommunicatorEntry *entry = g_hash_table_lookup(roster->communicators, &key);
    if (!entry) {
        entry = g_memdup2(&(CommunicatorEntry){key, {member->size, 0}}, sizeof *entry);
        g_hash_table_add(roster->communicators, entry);
    }
    entry->communicator.present++;
}

Roster *roster_new(const MergePart *parts, size_t count)
{
    Roster *roster = g_new(Roster, 1);
    *roster = (Roster){parts, g_array_new(false, false, sizeof(RosterRank)),
                       g_ptr_array_new_with_free_func(g_free), pending_table_new(g_free)};
    list_ranks(roster, count);
    for (const MergePart *part = parts; part < parts + count; part++)
        for (uint32_t i = 1; i < part->result->mpi_member_count; i++)
            add_member(roster, part, &part->result->mpi_members[i]);
    return roster;
}

void roster_free(Roster *roster)
{
    g_array_unref(roster->ranks);
    g_ptr_array_unref(roster->by_process);
    g_hash_table_unref(roster->communicators);
    g_free(roster);
}

const RosterRank *roster_rank_of(const Roster *roster, const MergePart *part, uint32_t process_id)
{
    return ((RosterRank **)roster->by_process->pdata[part - roster->parts])[process_id];
}

const RosterRank *roster_peer(const Roster *roster, const RosterRank *rank, int32_t peer)
{
    const RosterRank *ranks = (const RosterRank *)roster->ranks->data;
    size_t index = (size_t)rank->world + (uint32_t)peer; /* unless some are missing */
    if (index < roster->ranks->len && ranks[index].world == rank->world &&
        ranks[index].row->rank == peer)
        return &ranks[index];
    RosterRank key = {.row = &(StoreRank){.world = rank->row->world, .rank = peer}};
    return bsearch(&key, ranks, roster->ranks->len, sizeof key, by_world_and_rank);
}

const RosterCommunicator *roster_communicator(const Roster *roster, uint32_t world, uint64_t id)
{
    const CommunicatorEntry *entry = g_hash_table_lookup(
        roster->communicators, &(PendingKey){.communicator = id, .world = world});
    return entry ? &entry->communicator : NULL;
}
