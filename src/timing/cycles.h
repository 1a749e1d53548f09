/* The cycle counter, for the library's own use. Nothing here takes a lock or changes errno. */
#pragma once

#include "arch/cycles.h"

static inline uint64_t cycles_unfenced(void)
{
    return arch_cycles();
}

/* After all earlier instructions, and before all later ones. */
static inline uint64_t cycles_fenced(void)
{
    arch_fence();
    uint64_t ticks = arch_cycles();
    arch_fence();
    return ticks;
}

/* Ticks times this are nanoseconds. The first call spins for half a millisecond to measure it. */
double cycles_tick_ns(void);

/* Whether the counter keeps time, and is the same on all CPUs; if not, use CLOCK_MONOTONIC.
 * The first call reads a file. */
bool cycles_synchronized(void);
