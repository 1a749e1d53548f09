/* Whole-run counts with the ratios that follow from them: the `counters` view, and `dwell stat`. */
#pragma once

#include "analysis/hardware/event.h"
#include "analysis/table.h"

extern const Column counts_columns[];

/* Adds a row for each event and each part of the pipeline, with notes and warnings, to a table of
 * counts_columns. The counters' strings must outlive it. */
void counts_fill(const Counts *counts, Table *table);
