/* The calls that --trace timed, by function. */
#pragma once

#include "analysis/selection.h"

/* Lengths are STORE_UNKNOWN if no call returned. */
typedef struct {
    uint32_t function_id;
    StoreTiming sum; /* over all its entries; `callee_id` is 0 */
    int64_t median_ns;
    int64_t p99_ns;
    GArray *buckets; /* of StoreTimingBucket, shortest first */
} FunctionTiming;

/* A percentile is the middle of its bucket, and so is off by at most this share. */
#define TIMING_PERCENTILE_ERROR (1.0 / 32)

/* The FunctionTimings that the function and module filters admit, greatest total first. */
GArray *timings_select(const Selection *selection);

/* Appends warnings about calls that have no time, and filters that timings cannot follow. */
void timings_warn(const Selection *selection, const GArray *timings, GPtrArray *warnings);
