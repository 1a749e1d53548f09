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

typedef _Atomic uint64_t TypeHold;

#define EVERY_TYPE UINT64_MAX /* as a key to hold, for an array that may not be read yet */

#pragma GCC visibility push(hidden)

extern KnownType type_cache[1 << TYPE_CACHE_BITS];

int64_t type_size(MPI_Datatype type);

/* Stands for MPI_Type_free. That is put off while another thread's call holds the type, as MPI does
 * for its own use of it. */
int type_free(int (*next)(MPI_Datatype *), MPI_Datatype *type);

TypeHold *type_hold_shared(uint64_t key);
void type_release_shared(TypeHold *hold);

#pragma GCC visibility pop

/* A type is measured after the real call has accepted it, by when another thread may have freed it.
 * So it is held from before the call. The key may be any rubbish. */
HOT TypeHold *type_hold(uint64_t key)
{
    return __builtin_expect(tables_are_shared, false) ? type_hold_shared(key) : NULL;
}

HOT void type_release(TypeHold *hold)
{
    if (__builtin_expect(hold != NULL, false))
        type_release_shared(hold);
}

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
