/* Regions and frames as slices, marks as instants, and the program's counters as graphs. */
#pragma once

#include "analysis/selection.h"
#include "output/exports/trace_events.h"

/* The selection's StoreRegionSpans. Appends to `caveats` if some were not kept. NULL if the result
 * is damaged. */
GArray *trace_regions_read(const Selection *selection, GPtrArray *caveats, GError **error);

void trace_regions_write(Trace *trace, const Selection *selection, const GArray *spans);
