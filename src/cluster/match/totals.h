/* Sums waits by site, late site and pattern, in memory that grows only with the sites. */
#pragma once

#include "store/writer.h"

typedef struct Totals Totals;

Totals *totals_new(size_t sites);
void totals_add(Totals *totals, const StoreMpiWait *wait);

/* Writes them, and frees it. */
void totals_finish(Totals *totals, StoreWriter *writer);
