/* The calls that --trace timed, as nested slices on a track of each thread. */
#pragma once

#include "analysis/selection.h"
#include "output/exports/trace_events.h"

/* The selection's StoreCallSpans, clipped to its range. Appends to `caveats` if some were not kept.
 * NULL if the result is damaged. */
GArray *trace_calls_read(const Selection *selection, GPtrArray *caveats, GError **error);

void trace_calls_write(Trace *trace, const Result *result, const GArray *spans);
