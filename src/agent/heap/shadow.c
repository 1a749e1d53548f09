#include "agent/heap/shadow.h"

#include <sys/mman.h>

enum {
    LEAF_SIZE = SHADOW_CELLS * sizeof(ShadowCell),
    FIRST_SLAB_SIZE = 4 * LEAF_SIZE,
    LARGEST_SLAB_SIZE = 1 << 20,
};

_Alignas(ARCH_LARGEST_PAGE) ShadowBranch *_Atomic shadow_branches[SHADOW_BRANCHES];

/* Leaves are cut from slabs, since a process may have only so many mappings. */
typedef struct {
    Lock lock;
    uint8_t *slab;
    size_t slab_size;
    size_t used;
} Supply;

static Supply supply;

void shadow_begin(void)
{
    /* Whole pages of zero-initialised data, so this clears them without copying the parent's. */
    arch_syscall(SYS_madvise, (long)shadow_branches, sizeof shadow_branches, MADV_DONTNEED, 0);
    supply = (Supply){0};
}

static ShadowCell *new_leaf(void)
{
    if (supply.used == supply.slab_size) {
        size_t size = supply.slab_size < LARGEST_SLAB_SIZE ? 2 * supply.slab_size ?: FIRST_SLAB_SIZE
                                                           : LARGEST_SLAB_SIZE;
        uint8_t *slab = room_map_table(size);
        if (!slab)
            return NULL;
        supply.slab = slab;
        supply.slab_size = size;
        supply.used = 0;
    }
    supply.used += LEAF_SIZE;
    return (ShadowCell *)(supply.slab + supply.used - LEAF_SIZE);
}

/* A heap grows upwards, and mostly as it did. Other threads may be changing these cells, so this is
 * only a hint. */
static bool follows_a_crowd(uint64_t address)
{
    const ShadowCell *below = shadow_find(((address >> SHADOW_LEAF_BITS) - 1) << SHADOW_LEAF_BITS);
    size_t blocks = 0;
    for (size_t i = 0; below && i < SHADOW_CELLS && blocks < SHADOW_WORTHY_REQUESTS; i++)
        blocks += __atomic_load_n(&below[i].site, __ATOMIC_RELAXED) != WIRE_HEAP_NOWHERE;
    return blocks == SHADOW_WORTHY_REQUESTS;
}

static void count_request(ShadowBranch *branch, uint64_t address)
{
    _Atomic uintptr_t *leaf = &branch->leaves[(address >> SHADOW_LEAF_BITS) % SHADOW_LEAVES];
    uintptr_t requests =
        *leaf == 0 && follows_a_crowd(address) ? SHADOW_WORTHY_REQUESTS : *leaf + 1;
    if (requests < SHADOW_WORTHY_REQUESTS)
        atomic_store_explicit(leaf, requests, memory_order_relaxed);
    else if (requests == SHADOW_WORTHY_REQUESTS)
        *leaf = (uintptr_t)new_leaf();
}

/* It waits for nobody: the block can do without. */
ShadowCell *shadow_request(uint64_t address)
{
    if (!lock_try(&supply.lock))
        return NULL;
    ShadowBranch *_Atomic *branch = &shadow_branches[address >> SHADOW_BRANCH_BITS];
    if (!*branch)
        *branch = pages_map(sizeof(ShadowBranch));
    if (*branch)
        count_request(*branch, address);
    lock_release(&supply.lock);
    return shadow_find(address);
}
