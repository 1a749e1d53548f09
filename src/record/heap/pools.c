#include "record/heap/pools.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>

#include "record/error.h"

#define FIRST_POOL_SIZE (UINT64_C(8) << 20)
#define LARGEST_POOL_SIZE ((uint64_t)WIRE_HEAP_UNIT << WIRE_HEAP_OFFSET_BITS)

enum {
    POOL_GROWTH = 4,
    PART_OF_ADDRESS_LIMIT = 8, /* that the pools may take */
};

_Static_assert(WIRE_HEAP_CHUNK_SIZE % ARCH_LARGEST_PAGE == 0,
               "or discarding a chunk would wipe its neighbours in the page");

static bool add_pool(HeapPools *pools, WireShared *shared, size_t number, uint64_t size)
{
    int segment = shmget(IPC_PRIVATE, size, SHM_NORESERVE | 0600);
    if (segment < 0)
        return false;
    void *base = shmat(segment, NULL, 0);
    int cause = errno;
    shmctl(segment, IPC_RMID, NULL);
    errno = cause;
    if (base == (void *)-1)
        return false;
    madvise(base, size, MADV_DONTDUMP);
    *(uint64_t *)base = shared->cookie;
    pools->bases[number] = base;
    pools->sizes[number] = size;
    shared->heap.pools[number].segment = segment;
    shared->heap.pools[number].chunks = (uint32_t)(size / WIRE_HEAP_CHUNK_SIZE);
    shared->heap.pools[number].taken = 1;
    return true;
}

bool heap_pools_init(HeapPools *pools, WireShared *shared, GError **error)
{
    *pools = (HeapPools){0};
    if (!add_pool(pools, shared, 0, FIRST_POOL_SIZE)) {
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "cannot create System V shared memory for the heap's sums: %s.\n"
                    "See `ipcs -l` and `ulimit -v` for the limits.",
                    g_strerror(errno));
        return false;
    }
    struct rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    for (size_t number = 1; number < WIRE_HEAP_POOLS; number++) {
        uint64_t size = MIN(POOL_GROWTH * pools->sizes[number - 1], LARGEST_POOL_SIZE);
        if (size > limit.rlim_cur / PART_OF_ADDRESS_LIMIT || !add_pool(pools, shared, number, size))
            break;
    }
    return true;
}

void heap_pools_deinit(HeapPools *pools)
{
    for (size_t number = 0; number < WIRE_HEAP_POOLS && pools->bases[number]; number++)
        shmdt(pools->bases[number]);
}

const void *heap_pools_at(const HeapPools *pools, WireHeapRef ref, size_t size)
{
    uint64_t offset = wire_heap_offset(ref);
    uint32_t pool = wire_heap_pool(ref);
    bool is_inside = offset >= WIRE_HEAP_CHUNK_SIZE && offset + size <= pools->sizes[pool];
    return is_inside && offset % size == 0 ? pools->bases[pool] + offset : NULL;
}

void heap_pools_discard(const HeapPools *pools, WireHeapRef chunk)
{
    const void *start = heap_pools_at(pools, chunk, WIRE_HEAP_CHUNK_SIZE);
    if (start)
        madvise((void *)start, WIRE_HEAP_CHUNK_SIZE, MADV_REMOVE);
}
