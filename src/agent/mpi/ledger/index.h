/* A hash table in private memory, which only grows. Zeroed memory is an empty one. */
#pragma once

#include "agent/agent.h"
#include "unwind/hash.h"

typedef struct {
    uint64_t high;
    uint64_t low;
} IndexKey;

typedef struct {
    IndexKey key;
    uint64_t value; /* 0 in an empty slot */
} IndexSlot;

typedef struct {
    IndexSlot *slots;
    size_t mask;
    size_t count;
} Index;

/* The key's slot, or else the empty one where it belongs. The index must have slots. */
HOT IndexSlot *index_find(const Index *index, IndexKey key)
{
    for (size_t at = hash_bits(key.high * 0xd6e8feb86659fd93ULL + key.low, 32);; at++) {
        IndexSlot *slot = &index->slots[at & index->mask];
        if ((slot->key.low == key.low && slot->key.high == key.high) || !slot->value)
            return slot;
    }
}

/* Gives it its first slots, or more. These two fail if there is no memory. */
bool index_grow(Index *index);

/* The key is new, and the value is not 0. */
bool index_add(Index *index, IndexKey key, uint64_t value);
