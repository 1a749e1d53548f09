/* The shape of the tree of regions. The caller frees each array, which is by region id. */
#pragma once

#include "store/region_reader.h"

static inline bool result_has_regions(const Result *result)
{
    return result_regions(result).region_count > 1;
}

static inline bool region_has_length(StoreRegionKind kind)
{
    return kind == STORE_REGION_NESTED || kind == STORE_REGION_FRAME;
}

/* The `matched` regions and all within them; every region, for NULL. */
bool *region_tree_within(const Result *result, const bool *matched);

/* The first region of the same kind and name. */
uint32_t *region_tree_namesakes(const Result *result);

/* In a depth-first listing, a region is at `position`, and its descendants reach up to `end`. */
typedef struct {
    uint32_t position, end;
    uint32_t depth;
} RegionPlace;

/* Lists only the `ids`, among which parents come first, and keeps siblings in their order.
 * One whose parent is not listed is a root. The others' places are all zero. */
RegionPlace *region_tree_lay_out(const Result *result, const GArray *ids);
