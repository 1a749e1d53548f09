/* The heap in the trace export. */
#pragma once

#include "analysis/selection.h"
#include "output/exports/trace_events.h"

/* Writes counters of the heap, mappings and resident memory, from what heap_levels_read gave. */
void trace_count_heap(Trace *trace, const Selection *selection, const GArray *levels);
