/* The sizes of datatypes. */
#pragma once

#include "agent/mpi/wrappers/real.h"
#include "agent/mpi/wrappers/tables.h"

enum {
    TYPE_CACHE_BITS = 8
};

typedef struct {
    uint64_t key;
    int64_t size;
} KnownType;

#pragma GCC visibility push(hidden)

extern KnownType type_cache[1 << TYPE_CACHE_BITS];

int64_t type_size(MPI_Datatype type);

/* Before it is freed, after which its handle may mean another. */
void type_forget(const MPI_Datatype *type);

#pragma GCC visibility pop

HOT KnownType *type_place(MPI_Datatype type)
{
    return &type_cache[spread(KEY(type), TYPE_CACHE_BITS)];
}

/* `type` must be valid, unless `count` is 0. */
HOT int64_t type_bytes(int64_t count, MPI_Datatype type)
{
    if (count <= 0)
        return 0;
    const KnownType *known = type_place(type);
    return count * (!tables_are_shared && known->key == KEY(type) ? known->size : type_size(type));
}
