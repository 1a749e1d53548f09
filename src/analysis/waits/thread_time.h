/* How the threads' lives divide into running, ready and blocked. */
#pragma once

#include "analysis/selection.h"

typedef struct {
    int64_t threads;
    int64_t running_ns;
    int64_t ready_ns;
    int64_t blocked_ns;
} ThreadTime;

/* Over the selected threads that ran for at least `least_cpu_ns`. Ready and blocked are
 * STORE_UNKNOWN if none of them tells, or if the filters keep only part of a thread's time. */
ThreadTime thread_time_sum(const Selection *selection, int64_t least_cpu_ns);

/* Of the time that the machine wanted to run; NAN if unknown. */
double stolen_share(const StoreRun *run);
