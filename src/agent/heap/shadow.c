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

/* It waits for nobody: the block can do without. */
ShadowCell *shadow_make(uint64_t address)
{
    if (!lock_try(&supply.lock))
        return NULL;
    ShadowBranch *_Atomic *branch = &shadow_branches[address >> SHADOW_BRANCH_BITS];
    if (!*branch)
        *branch = pages_map(sizeof(ShadowBranch));
    if (*branch && !shadow_find(address))
        (*branch)->leaves[(address >> SHADOW_LEAF_BITS) % SHADOW_LEAVES] = new_leaf();
    lock_release(&supply.lock);
    return shadow_find(address);
}
