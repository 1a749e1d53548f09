/* Finds a call's entries in the book's tables, and makes those that are new. All of it needs the
 * lock. Where a table is full, the totals go to an entry that says less, and the book notes it. */
#pragma once

#include "agent/mpi/ledger/books.h"

/* The rare parts of what follows. */
uint32_t entries_add_node(uint32_t parent, CodeLocation location);
uint32_t entries_add_site(uint32_t node, const MpiFunction *function);
uint32_t entries_add_pair(int32_t peer);
uint32_t entries_add_communicator(MpiCommunicator *communicator);
int64_t entries_add_ordinal(IndexKey key, bool takes);

HOT uint32_t entries_node(void *unused, uint32_t parent, CodeLocation location)
{
    (void)unused;
    return (uint32_t)index_find(&books.nodes, (IndexKey){parent, location})->value
               ?: entries_add_node(parent, location);
}

/* 0 if there is no memory; that entry is never read. */
HOT uint32_t entries_site(MpiCall *call, const MpiFunction *function, const Caller *caller)
{
    uint32_t node = trail_node(&call->trail, caller, entries_node, NULL);
    return (uint32_t)index_find(&books.sites, (IndexKey){node, (uint64_t)function})->value
               ?: entries_add_site(node, function);
}

HOT WireMpiPair *entries_pair(int32_t peer)
{
    uint64_t found = index_find(&books.pairs, (IndexKey){0, (uint32_t)peer})->value;
    return &books.book->pairs[found ?: entries_add_pair(peer)];
}

HOT uint32_t entries_communicator(MpiCommunicator *communicator)
{
    return communicator ? communicator->entry ?: entries_add_communicator(communicator) : 0;
}

/* The next of its kind; 0 if that is unknown, or no step will need it. */
HOT int64_t entries_ordinal(bool is_sent, uint64_t communicator, int32_t peer, int32_t tag,
                            bool takes)
{
    if (books.steps_left == 0 || peer < 0 || tag < 0)
        return 0;
    IndexKey key = {communicator, (uint64_t)peer << 33 | (uint64_t)tag << 1 | is_sent};
    IndexSlot *slot = index_find(&books.ordinals, key);
    if (!slot->value)
        return entries_add_ordinal(key, takes);
    return (int64_t)(takes ? ++slot->value : slot->value + 1);
}
