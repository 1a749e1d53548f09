/* Single instances, marks and counters' values. Of frequent ones, a result has only some. */
#pragma once

#include "analysis/regions/tree.h"
#include "analysis/selection.h"

/* The whole StoreRegionSpans that touch the range, of the threads and regions that are kept.
 * NULL if the result is damaged. */
GArray *region_spans_read(const Selection *selection, GError **error);

/* How many of those threads' and regions' have no span, in the whole run. */
int64_t region_spans_dropped(const Selection *selection, StoreRegionKind kind);
