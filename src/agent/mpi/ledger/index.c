#include "agent/mpi/ledger/index.h"

#include "agent/pages.h"

enum {
    FIRST_CAPACITY = 256,
};

bool index_grow(Index *index)
{
    Index old = *index;
    size_t old_capacity = old.slots ? old.mask + 1 : 0;
    size_t capacity = 2 * old_capacity ?: FIRST_CAPACITY;
    IndexSlot *slots = pages_map_resident(capacity * sizeof *slots);
    if (!slots)
        return false;
    *index = (Index){slots, capacity - 1, old.count};
    for (size_t i = 0; i < old_capacity; i++) {
        if (old.slots[i].value)
            *index_find(index, old.slots[i].key) = old.slots[i];
    }
    pages_unmap(old.slots, old_capacity * sizeof *slots);
    return true;
}

bool index_add(Index *index, IndexKey key, uint64_t value)
{
    if (2 * index->count > index->mask && !index_grow(index))
        return false;
    *index_find(index, key) = (IndexSlot){key, value};
    index->count++;
    return true;
}
