#include "agent/mpi/ledger/entries.h"

enum {
    STACKLESS_SITES = 1024, /* more than MPI has functions */
    ORDINAL_LIMIT = 1 << 17,
};

static uint32_t note_loss(WireMpiLoss loss)
{
    if (!(books.book->losses & loss))
        books.book->losses |= loss;
    return 0;
}

static uint32_t add_node(uint32_t parent, CodeLocation location)
{
    uint32_t node = books.node_count;
    if (parent == WIRE_NODE_NONE || node == WIRE_MPI_NODES ||
        !index_add(&books.nodes, (IndexKey){parent, location}, node))
        return note_loss(WIRE_MPI_NO_STACKS);
    books.book->nodes[node] = (WireMpiNode){location, parent};
    books.book->node_count = ++books.node_count;
    return node;
}

static uint32_t find_node(void *unused, uint32_t parent, CodeLocation location)
{
    (void)unused;
    return (uint32_t)index_find(&books.nodes, (IndexKey){parent, location})->value
               ?: add_node(parent, location);
}

static uint32_t add_site(uint32_t node, const MpiFunction *function)
{
    uint32_t number = books.site_count;
    if (number >= WIRE_MPI_SITES - STACKLESS_SITES)
        node = note_loss(WIRE_MPI_NO_STACKS);
    IndexKey key = {node, (uint64_t)function};
    uint64_t found = index_find(&books.sites, key)->value;
    if (found)
        return (uint32_t)found;
    if (number == WIRE_MPI_SITES || !index_add(&books.sites, key, number))
        return note_loss(WIRE_MPI_CALLS_UNSEEN);
    WireMpiSite *site = &books.book->sites[number];
    site->sequence = agent.channel.shared->sequence;
    site->node = node;
    site->kind = function->kind;
    books_copy_text(site->call, function->name);
    books.book->site_count = ++books.site_count;
    return number;
}

uint32_t entries_find_site(MpiCall *call, const MpiFunction *function, const Caller *caller)
{
    uint32_t node = trail_node(&call->trail, caller, find_node, NULL);
    uint32_t site = (uint32_t)index_find(&books.sites, (IndexKey){node, (uint64_t)function})->value
                        ?: add_site(node, function);
    shortcut_learn(shortcuts_place(&call->shortcuts, caller), &call->trail, function, caller, site);
    return site;
}

uint32_t entries_add_pair(int32_t peer)
{
    uint32_t number = books.pair_count;
    if (peer < 0)
        return 0;
    if (number == WIRE_MPI_PAIRS || !index_add(&books.pairs, (IndexKey){0, (uint32_t)peer}, number))
        return note_loss(WIRE_MPI_NO_PAIRS);
    books.book->pairs[number].peer = peer;
    books.book->pair_count = ++books.pair_count;
    return number;
}

/* A key that is refused once is refused for good, so a count is either whole or unknown. */
int64_t entries_add_ordinal(IndexKey key, bool takes)
{
    if (books.ordinals.count < ORDINAL_LIMIT && (!takes || index_add(&books.ordinals, key, 2)))
        return 1;
    books.ordinals.count = ORDINAL_LIMIT;
    return note_loss(WIRE_MPI_NO_ORDINALS);
}

/* Writes them after the ranges that are in use, and returns how many; 0 if they do not fit. */
static uint32_t draft_ranges(const MpiCommunicator *communicator)
{
    WireMpiRange *ranges = books.book->ranges + books.range_count;
    uint32_t room = WIRE_MPI_RANGES - books.range_count;
    if (!communicator->ranks && communicator->rank_count > 0 && room > 0) {
        ranges[0] = (WireMpiRange){0, communicator->rank_count - 1};
        return 1;
    }
    uint32_t count = 0;
    for (int32_t i = 0; communicator->ranks && i < communicator->rank_count; i++) {
        int32_t rank = communicator->ranks[i];
        if (count > 0 && rank - 1 == ranges[count - 1].last)
            ranges[count - 1].last = rank;
        else if (count < room)
            ranges[count++] = (WireMpiRange){rank, rank};
        else
            return 0;
    }
    return count;
}

/* Programs make the same groups over and over, so each is kept once. Returns where. */
static uint32_t keep_ranges(uint32_t count)
{
    const WireMpiRange *all = books.book->ranges;
    uint32_t first = books.range_count;
    IndexKey key = {count, 0};
    for (uint32_t i = first; i < first + count; i++)
        key.low = (key.low + ((uint64_t)all[i].first << 32) + (uint32_t)all[i].last) * GOLDEN_RATIO;
    uint64_t end = index_find(&books.groups, key)->value;
    bool is_same = end != 0;
    for (uint32_t i = 0; is_same && i < count; i++) {
        WireMpiRange kept = all[end - count + i];
        is_same = kept.first == all[first + i].first && kept.last == all[first + i].last;
    }
    if (is_same)
        return (uint32_t)end - count;
    books.range_count += count;
    if (end == 0)
        index_add(&books.groups, key, books.range_count);
    return first;
}

uint32_t entries_add_communicator(MpiCommunicator *communicator)
{
    uint32_t number = books.communicator_count;
    if (number == WIRE_MPI_COMMUNICATORS)
        return note_loss(WIRE_MPI_NO_COMMUNICATORS);
    uint32_t count = draft_ranges(communicator);
    books.book->communicators[number] =
        (WireMpiCommunicator){communicator->id, communicator->position, communicator->size,
                              count > 0 ? keep_ranges(count) : 0, count};
    books.book->communicator_count = ++books.communicator_count;
    return communicator->entry = number;
}
