/* The encoding of one block of the timeline. */
#pragma once

#include <glib.h>

#include "store/rows.h"

#define TIMELINE_TICK_NS 1000 /* times are rounded down to this; CPU time is exact */
#define TIMELINE_MAX_ENTRIES 65536

typedef struct {
    int64_t first_ns;
    int64_t last_ns;
    GBytes *entries;
} TimelineBlock;

/* Sorts the StoreSamples in `entries` by thread and time, and encodes them. None is negative. */
TimelineBlock timeline_encode(GArray *entries);

/* The StoreSamples of a block, or NULL if it is damaged. */
GArray *timeline_decode(const void *block, size_t size);
