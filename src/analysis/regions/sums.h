/* The totals of the regions and threads that a selection keeps, added up. All are whole-run. */
#pragma once

#include "analysis/regions/tree.h"
#include "analysis/selection.h"

/* Half the width of the widest bucket. */
#define REGION_PERCENTILE_ERROR (1.0 / 128)

typedef struct {
    const StoreRegion *region; /* one of those added up */
    uint32_t process_id;       /* a counter's; otherwise 0 */
    /* By name, total_ns counts a region within itself once. The extremes are STORE_UNKNOWN if no
     * instance ended, as are the three figures below. It has no ids and no histogram. */
    StoreRegionTotal total;
    int64_t mean_ns, median_ns, p99_ns;
} RegionSum;

/* These give an array of RegionSum, the longest first and then the most frequent. */
GArray *region_sums_by_name(const Selection *selection);
GArray *region_sums_by_node(const Selection *selection);

static inline const RegionSum *region_sum_at(const GArray *sums, unsigned index)
{
    return &g_array_index(sums, RegionSum, index);
}

/* As in the column `kind`. */
const char *region_kind_name(StoreRegionKind kind);
