/* How much memory was held over time. */
#pragma once

#include "analysis/selection.h"

/* All the StoreHeapLevels of the processes that the filters keep, in time order, whatever the
 * range. A process that ended has a last one, in which it holds nothing. NULL if the result is
 * damaged. */
GArray *heap_levels_read(const Selection *selection, GError **error);

/* Sums those over the processes, and cuts the selection's range into at most `count` equal parts.
 * Gives a StoreHeapLevel for each: its start, the blocks and mappings of the moment in it at which
 * they were most together, and the most that was resident. */
GArray *heap_levels_outline(const Selection *selection, const GArray *levels, unsigned count);

static inline int64_t heap_level_bytes(const StoreHeapLevel *level)
{
    return level->block_bytes + level->mapping_bytes;
}
