/* The CPU time that goes into Dwell's own probes and hooks, and into the allocator behind them. */
#pragma once

#include "analysis/selection.h"

typedef enum {
    SPENDER_PROGRAM,
    SPENDER_ALLOCATOR,
    SPENDER_DWELL,
} Spender;

/* By stack, on whose behalf its innermost frame runs. The caller frees the array. */
Spender *own_cost_spenders(const Result *result);

/* The selection without Dwell's own time; NULL unless calls were counted or the heap recorded. */
Selection *own_cost_remove(const Selection *selection);
