#include "agent/mpi/wrappers/tables.h"

#include <stdlib.h>

#include "agent/mpi/ledger/ledger.h"

bool tables_are_shared;
atomic_flag tables_lock = ATOMIC_FLAG_INIT;

void *tables_allocate(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory)
        dwell_mpi_warn("mpi-memory", "A rank ran out of memory, so some of its messages are "
                                     "missing or have no peer. Give the job more memory.");
    return memory;
}

static void append(Bucket *bucket, Link *link)
{
    link->older = bucket->newest;
    link->newer = NULL;
    *(bucket->newest ? &bucket->newest->newer : &bucket->oldest) = link;
    bucket->newest = link;
}

/* Each bucket splits in two, so links stay in their order. Without memory it only gets slower. */
static void grow(Index *index, size_t size)
{
    Bucket *old = index->grown, *from = old ?: index->first;
    Bucket *grown = calloc(2 * size, sizeof(*grown));
    if (!grown)
        return;
    index->grown = grown;
    index->more_bits++;
    for (size_t i = 0; i < size; i++) {
        for (Link *link = from[i].oldest, *newer; link; link = newer) {
            newer = link->newer;
            append(index_bucket(index, link->key), link);
        }
    }
    free(old);
}

void index_add(Index *index, Link *link, uint64_t key)
{
    size_t size = (size_t)1 << (INDEX_FIRST_BITS + index->more_bits);
    if (++index->count == size / 2)
        grow(index, size);
    link->key = key;
    append(index_bucket(index, key), link);
}
