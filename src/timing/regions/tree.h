/* A thread's tallies, in the cells of the area. */
#pragma once

#include <string.h>

#include "timing/regions/seat.h"

/* A zeroed cell, or 0 if none is left. */
__attribute__((cold)) uint32_t tree_take_cell(WireRegionArea *area);

/* The seated thread's tally, which is made if it is new; 0 if there is no room. */
__attribute__((cold)) uint32_t tree_find(uint32_t parent, RegionKind kind, const char *name);

static inline WireRegionTally *tree_tally_at(uint32_t cell)
{
    WireRegionTally *tally = &seat.area->cells[cell].tally;
    __asm__("" : "+r"(tally)); /* or GCC works the address out anew for each member */
    return tally;
}

/* Holds the cell that a name at this address last had, unless another has taken its place. */
static inline uint32_t *tree_shortcut(uint32_t parent, const char *name)
{
    uint64_t hash = ((uintptr_t)name + ((uint64_t)parent << 32)) * UINT64_C(0x9e3779b97f4a7c15);
    return &seat.thread->shortcuts[hash >> (64 - REGION_SHORTCUT_BITS)];
}

static inline bool tree_tally_is(const WireRegionTally *tally, uint32_t parent, RegionKind kind,
                                 const char *name)
{
    return tally->parent == parent && tally->kind == kind &&
           strncmp(name, tally->name, REGION_NAME_SIZE) == 0;
}

/* As tree_find, but quick for a name that comes at the same address again. */
static inline uint32_t tree_tally(uint32_t parent, RegionKind kind, const char *name)
{
    name = name ?: "";
    uint32_t *shortcut = tree_shortcut(parent, name);
    if (*shortcut == 0 || !tree_tally_is(tree_tally_at(*shortcut), parent, kind, name))
        *shortcut = tree_find(parent, kind, name);
    return *shortcut;
}
