/* What to know before trusting the heap's figures. Each function appends strings. */
#pragma once

#include "analysis/heap/sites.h"

/* Whether the result has a heap to show. If not, says how to record one. */
bool heap_require(const Result *result, GPtrArray *warnings);

/* Of estimates and untracked allocations, and of filters other than the `applied` ones: a mask of
 * 1 << FilterKind and HEAP_FILTER_RANGE. */
enum {
    HEAP_FILTER_RANGE = 1 << FILTER_KINDS,
    HEAP_FILTERS_OF_PROCESSES = 1 << FILTER_PROCESS,
    HEAP_FILTERS_OF_SITES = 1 << FILTER_PROCESS | 1 << FILTER_MODULE | 1 << FILTER_FUNCTION,
};
void heap_warn(const Selection *selection, unsigned applied, GPtrArray *warnings);

/* Of processes whose leaks cannot be known. */
void heap_warn_of_endings(const Selection *selection, GPtrArray *warnings);

/* What the peak means, where that is not just the most that one process held. */
void heap_explain_peak(const Selection *selection, GPtrArray *messages);

/* The heaps of the processes that the filters keep. */
typedef struct {
    unsigned count;
    unsigned by_end[STORE_HEAP_ENDS];
    const StoreHeap *largest; /* by its peak; the blank row if there is none */
    int64_t peak_error_bytes;
    int64_t untracked;
} HeapCensus;

HeapCensus heap_census(const Selection *selection);
