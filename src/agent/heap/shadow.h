/* A cell for each place at which one of the C library's blocks may start.
 *
 * A cell is its block's alone, and the allocator hands a block to one thread at a time. So it needs
 * no lock and no search, and neighbours share their cache misses. Cells take a quarter as much
 * memory as the addresses that they stand for, so they are made only where many small blocks have
 * been. */
#pragma once

#include "agent/heap/room.h"

typedef struct {
    uint32_t size;
    WireHeapRef site; /* WIRE_HEAP_NOWHERE for no block */
} ShadowCell;

enum {
    SHADOW_CELL_BITS = 5, /* no two blocks start closer together */
    SHADOW_LEAF_BITS = 14,
    SHADOW_BRANCH_BITS = 32,
    SHADOW_WORTHY_REQUESTS = 32, /* a leaf then costs each no more than a slot in a hash table */
    SHADOW_CELLS = 1 << (SHADOW_LEAF_BITS - SHADOW_CELL_BITS),
    SHADOW_LEAVES = 1 << (SHADOW_BRANCH_BITS - SHADOW_LEAF_BITS),
    SHADOW_BRANCHES = 1 << (WIRE_HEAP_SIZE_BITS - SHADOW_BRANCH_BITS),
};

typedef struct {
    _Atomic uintptr_t leaves[SHADOW_LEAVES]; /* an address, or how often one was requested */
} ShadowBranch;

extern __attribute__((visibility("hidden"))) ShadowBranch *_Atomic shadow_branches[SHADOW_BRANCHES];

/* Starts with no cells, also in a child. */
void shadow_begin(void);

/* For a block that has no cell yet. NULL if too few around it have asked, or there is no room. */
ShadowCell *shadow_request(uint64_t address);

/* NULL if it has none. */
HOT ShadowCell *shadow_find(uint64_t address)
{
    uint64_t number = address >> SHADOW_BRANCH_BITS;
    if (RARELY(number >= SHADOW_BRANCHES))
        return NULL;
    ShadowBranch *branch = shadow_branches[number];
    if (RARELY(!branch))
        return NULL;
    uintptr_t leaf = branch->leaves[(address >> SHADOW_LEAF_BITS) % SHADOW_LEAVES];
    if (RARELY(leaf < SHADOW_WORTHY_REQUESTS))
        return NULL;
    return (ShadowCell *)leaf + (address >> SHADOW_CELL_BITS) % SHADOW_CELLS;
}
