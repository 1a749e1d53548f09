#include "agent/mpi/wrappers/types.h"

#include "agent/mpi/wrappers/tables.h"

enum {
    CACHE_BITS = 8
};

typedef struct {
    uint64_t key;
    int64_t size;
} Known;

static Known cache[1 << CACHE_BITS];

static Known *place_of(MPI_Datatype type)
{
    return &cache[KEY(type) * 0x9e3779b97f4a7c15 >> (64 - CACHE_BITS)];
}

static int64_t learn_size(MPI_Datatype type)
{
    MPI_Count size;
    if (real.Type_size_x(type, &size) != MPI_SUCCESS || size < 0)
        return 0;
    LOCK_TABLES();
    *place_of(type) = (Known){KEY(type), size};
    return size;
}

int64_t type_bytes(int64_t count, MPI_Datatype type)
{
    if (count <= 0)
        return 0;
    {
        LOCK_TABLES();
        const Known *known = place_of(type);
        if (known->key == KEY(type))
            return count * known->size;
    }
    return count * learn_size(type);
}

void type_forget(const MPI_Datatype *type)
{
    LOCK_TABLES();
    if (type)
        *place_of(*type) = (Known){0};
}
