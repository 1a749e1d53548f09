/* A thread's tallies, in the cells of the area. */
#pragma once

#include <string.h>

#include "timing/regions/seat.h"

/* A zeroed cell, or 0 if none is left. */
__attribute__((cold)) uint32_t tree_take_cell(WireRegionArea *area);

/* The seated thread's tally, which is made if it is new; 0 if there is no room. */
__attribute__((cold)) uint32_t tree_find(uint32_t parent, RegionKind kind, const char *name);

/* The same, but quick for a name that comes at the same address again. */
static inline uint32_t tree_tally(uint32_t parent, RegionKind kind, const char *name)
{
    name = name ?: "";
    uint64_t hash = ((uintptr_t)name + ((uint64_t)parent << 32)) * UINT64_C(0x9e3779b97f4a7c15);
    uint32_t *shortcut = &seat.thread->shortcuts[hash >> (64 - REGION_SHORTCUT_BITS)];
    uint32_t cell = *shortcut;
    const WireRegionTally *tally = &seat.area->cells[cell].tally;
    bool is_right = cell && tally->parent == parent && tally->kind == kind &&
                    strncmp(name, tally->name, REGION_NAME_SIZE) == 0;
    return is_right ? cell : (*shortcut = tree_find(parent, kind, name));
}
