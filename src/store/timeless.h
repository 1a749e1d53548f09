/* A result that was imported from folded stacks or pprof has totals, but no timeline, no states
 * and no instructions. All that has no thread is thread 0's, and ids that are unknown are -1. */
#pragma once

#include "store/rows.h"

/* Of the warning that says which unit was assumed. Its words depend on nothing else. */
#define STORE_TOPIC_UNIT "unit"

static inline bool store_run_is_timeless(const StoreRun *run)
{
    return run->imported_format && strcmp(run->imported_format, "perf.data") != 0;
}
