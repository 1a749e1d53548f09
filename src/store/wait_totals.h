/* Sums waits as a result's totals do. */
#pragma once

#include "store/reader.h"

typedef GHashTable WaitTotals;

WaitTotals *wait_totals_new(void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WaitTotals, g_hash_table_unref)
void wait_totals_add(WaitTotals *totals, const ResultWaitTotal *more);

/* The ResultWaitTotals, by thread, stack, reason, object and holder. */
GArray *wait_totals_list(WaitTotals *totals);

/* The total of one wait. */
ResultWaitTotal wait_total_of(const StoreWait *wait);

/* Adds the times and counts of `more` to `sum`. */
void wait_total_add(ResultWaitTotal *sum, const ResultWaitTotal *more);
