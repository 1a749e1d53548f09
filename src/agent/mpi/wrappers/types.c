#include "agent/mpi/wrappers/types.h"

#include <stdlib.h>

enum {
    HOLD_BITS = 10,
    HOLDS = 1 << HOLD_BITS,
};

/* One that the program has freed while it was held. */
typedef struct Doomed {
    struct Doomed *older;
    MPI_Datatype type;
    int (*free)(MPI_Datatype *);
} Doomed;

KnownType type_cache[1 << TYPE_CACHE_BITS];

static TypeHold holds[HOLDS]; /* 0 where there is room */
static Doomed *doomed;
static atomic_uint doomed_count;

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

TypeHold *type_hold_shared(uint64_t key)
{
    /* By its stack, each thread starts at a place of its own. */
    size_t first = spread((uintptr_t)__builtin_frame_address(0), HOLD_BITS);
    for (size_t i = 0; key && i < HOLDS; i++) {
        TypeHold *hold = &holds[(first + i) % HOLDS];
        if (atomic_compare_exchange_strong(hold, &(uint64_t){0}, key))
            return hold;
    }
    return NULL;
}

static bool is_held(MPI_Datatype type)
{
    for (size_t i = 0; i < HOLDS; i++) {
        uint64_t key = holds[i];
        if (key == KEY(type) || key == EVERY_TYPE)
            return true;
    }
    return false;
}

static Doomed *take_unheld(void)
{
    LOCK_TABLES();
    Doomed **link = &doomed;
    while (*link && is_held((*link)->type))
        link = &(*link)->older;
    Doomed *found = *link;
    if (found) {
        *link = found->older;
        doomed_count--;
    }
    return found;
}

static void free_unheld(void)
{
    for (Doomed *found; doomed_count > 0 && (found = take_unheld()); free(found))
        found->free(&found->type);
}

void type_release_shared(TypeHold *hold)
{
    *hold = 0;
    free_unheld();
}

static void doom(Doomed *entry)
{
    LOCK_TABLES();
    entry->older = doomed;
    doomed = entry;
    doomed_count++;
}

int type_free(int (*next)(MPI_Datatype *), MPI_Datatype *type)
{
    if (type && !tables_are_shared)
        type_place(*type)->key = 0; /* its handle may soon mean another */
    bool must_wait =
        type && tables_are_shared && *type && *type != MPI_DATATYPE_NULL && is_held(*type);
    Doomed *entry = must_wait ? tables_allocate(sizeof *entry) : NULL;
    if (!entry)
        return next(type);
    *entry = (Doomed){.type = *type, .free = next};
    doom(entry);
    *type = MPI_DATATYPE_NULL;
    free_unheld(); /* The holder may have let go meanwhile. */
    return MPI_SUCCESS;
}
