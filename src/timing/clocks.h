/* What Dwell knows of a clock beyond the public interface. */
#pragma once

#include "dwell.h"

enum {
    CLOCK_COUNT = DWELL_CLOCK_TIMES + 1
};

typedef enum {
    CLOCK_OF_KERNEL,
    CLOCK_OF_COUNTER,
    CLOCK_OF_THREAD,
    CLOCK_OF_PROCESS,
} ClockKind;

static inline bool clock_exists(dwell_clock which)
{
    return (unsigned)which < CLOCK_COUNT;
}

/* Of a clock that exists. */
ClockKind clock_kind(dwell_clock which);

static inline bool clock_counts_cpu_time(dwell_clock which)
{
    return clock_kind(which) == CLOCK_OF_THREAD || clock_kind(which) == CLOCK_OF_PROCESS;
}
