/* Whole-run counts with the ratios that follow from them: the `counters` view, and `dwell stat`. */
#pragma once

#include "analysis/hardware/event.h"
#include "analysis/table.h"

extern const Column counts_columns[];

/* Adds a row for each event and each part of the pipeline, with notes and warnings, to a table of
 * counts_columns. If it is to be `brief`, the pipeline is told below the rows, without its events,
 * and what was not counted only in the warnings. The counters' strings must outlive the table. */
void counts_fill(const Counts *counts, bool brief, Table *table);
