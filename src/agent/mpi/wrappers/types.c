#include "agent/mpi/wrappers/types.h"

KnownType type_cache[1 << TYPE_CACHE_BITS];

/* Threads do without the cache, as MPI answers sooner than a lock is taken. */
int64_t type_size(MPI_Datatype type)
{
    MPI_Count size;
    if (real.Type_size_x(type, &size) != MPI_SUCCESS || size < 0)
        return 0;
    if (!tables_are_shared)
        *type_place(type) = (KnownType){KEY(type), size};
    return size;
}

void type_forget(const MPI_Datatype *type)
{
    if (type && !tables_are_shared)
        type_place(*type)->key = 0;
}
