/* Finds a call's entries in the book's tables, and makes those that are new. All of it needs the
 * lock. Where a table is full, the totals go to an entry that says less, and the book notes it. */
#pragma once

#include "agent/mpi/ledger/books.h"

/* The rare parts of what follows. */
uint32_t entries_find_site(MpiCall *call, const MpiFunction *function, const Caller *caller);
uint32_t entries_add_pair(int32_t peer);
uint32_t entries_add_communicator(MpiCommunicator *communicator);
int64_t entries_add_ordinal(IndexKey key, bool takes);

/* 0 if there is no memory; that entry is never read. */
HOT uint32_t entries_site(MpiCall *call, const MpiFunction *function, const Caller *caller)
{
    const Shortcut *shortcut = shortcuts_place(&call->shortcuts, caller);
    if (__builtin_expect(shortcut_holds(shortcut, function, caller), true))
        return shortcut->site;
    return entries_find_site(call, function, caller);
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

HOT IndexKey entries_envelope(bool is_sent, uint64_t communicator, int32_t peer, int32_t tag)
{
    return (IndexKey){communicator, (uint64_t)peer << 33 | (uint64_t)tag << 1 | is_sent};
}

/* The next of its kind; 0 if that is unknown, or no step will need it. */
HOT int64_t entries_ordinal(bool is_sent, uint64_t communicator, int32_t peer, int32_t tag,
                            bool takes)
{
    if (books.steps_left == 0 || peer < 0 || tag < 0)
        return 0;
    IndexKey key = entries_envelope(is_sent, communicator, peer, tag);
    IndexSlot *slot = index_find(&books.ordinals, key);
    if (!slot->value)
        return entries_add_ordinal(key, takes);
    return (int64_t)(takes ? slot->value++ : slot->value);
}
