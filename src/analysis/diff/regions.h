/* How the elapsed time of each of the program's own regions changed. They are matched by name. */
#pragma once

#include "analysis/diff/changes.h"
#include "analysis/regions/sums.h"

typedef struct {
    const StoreRegion *region;
    Verdict verdict;
    Estimate total;
    /* Means over the side's runs; the last two over those in which an instance ended, or NAN. */
    double count[SIDES], self_ns[SIDES], median_ns[SIDES], p99_ns[SIDES];
    bool is_on[SIDES];
} RegionChange;

/* An array of them, by verdict and then by size. */
GArray *region_changes_find(const Runs *runs);

/* "new" or "gone" if only one side has it, else NULL. */
const char *region_change_novelty(const RegionChange *change);
