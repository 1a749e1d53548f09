/* Whether the cycle counter is the same on every CPU, as a thread that migrates needs. */
#pragma once

#include "clocks/figures.h"

/* Bounds on how far the furthest CPU's counter is from that of the first. */
typedef struct {
    int cpus; /* that were compared; the bounds are 0 with fewer than two */
    int64_t least_ticks, most_ticks;
} CounterSkew;

/* Compares the CPUs on which this process may run. */
CounterSkew counter_skew_measure(ClockReader *read);
