/* Which of many ranges, nested or overlapping, hold an address. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    uint64_t start;
    uint64_t end; /* exclusive */
    uint32_t value;
    uint32_t outer; /* private */
} Range;

typedef struct RangeIndex RangeIndex;

RangeIndex *range_index_new(void);
void range_index_free(RangeIndex *index);

/* Empty ranges are ignored. Adding invalidates the Ranges that searches have returned. */
void range_index_add(RangeIndex *index, uint64_t start, uint64_t end, uint32_t value);

/* Of the ranges that hold `address`, the one that starts last, and of those the one added last.
 * NULL if there is none. The first search after an addition sorts, in linear time. */
const Range *range_index_find(RangeIndex *index, uint64_t address);

/* The next range, in the same order, that holds `address`. */
const Range *range_index_next(const RangeIndex *index, const Range *range, uint64_t address);

/* Where the first range that starts after `address` does; UINT64_MAX if none does. */
uint64_t range_index_next_start(RangeIndex *index, uint64_t address);

/* The last range that starts at or before `address`, wherever it ends. */
const Range *range_index_preceding(RangeIndex *index, uint64_t address);
