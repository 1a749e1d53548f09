/* The sites that the filters keep, summed by who made them. */
#pragma once

#include "analysis/heap/sites.h"

typedef enum {
    HEAP_BY_FUNCTION, /* the owner's */
    HEAP_BY_STACK,    /* the lines from the root to the owner, and the kind */
} HeapGrouping;

typedef struct {
    HeapSum sum;
    HeapOwner owner; /* this and the kind are the heaviest site's */
    StoreHeapKind kind;
    HeapSum heaviest;
} HeapGroup;

/* The HeapGroups, heaviest first by one of the heap's measures, and then by bytes allocated. What
 * is held counts for the order as if it were leaked. */
GArray *heap_groups_new(const Selection *selection, HeapGrouping grouping, Measure measure);

static inline const HeapGroup *heap_group_at(const GArray *groups, unsigned index)
{
    return &g_array_index(groups, HeapGroup, index);
}

/* The frames (uint32_t) from the owner outwards; no more than `most`. */
GArray *heap_owner_frames(const Result *result, HeapOwner owner, unsigned most);

/* Whether, by its name, the frame's function only wraps the allocator, as xmalloc does. */
bool frame_wraps_allocator(const Result *result, uint32_t frame);

/* The name of the program's function from which the owner was called, past such wrappers; NULL if
 * there is none. */
const char *heap_owner_caller(const Result *result, HeapOwner owner);

/* The caller frees these. "main > run > load", with the outermost of very many frames left out; and
 * "load (app.c:12), called from run". */
char *heap_owner_stack(const Result *result, HeapOwner owner);
char *heap_owner_describe(const Result *result, HeapOwner owner);
