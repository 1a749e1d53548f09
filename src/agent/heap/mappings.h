/* The program's own anonymous mappings. Unlike blocks, they can be given back in parts. */
#pragma once

#include "agent/heap/room.h"

typedef struct {
    uint64_t start;
    uint64_t end;
    WireHeapRef site;
} Mapping;

/* Starts with none, also in a child. */
void mappings_begin(void);

/* The rest needs this lock. Taking it fails if it is stuck. */
bool mappings_lock(void);
void mappings_unlock(void);

/* It must overlap no other. Fails if there is no room. */
bool mappings_add(Mapping mapping);

/* Told of each mapping that loses `bytes`, and so is left in 0, 1 or 2 pieces. */
typedef void MappingLoss(const Mapping *before, uint64_t bytes, int pieces_left);

/* Removes all between two addresses. Returns whether there was anything. */
bool mappings_cut(uint64_t start, uint64_t end, MappingLoss *tell);
