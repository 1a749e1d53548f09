/* The clock that traced calls are timed by, and its relation to CLOCK_MONOTONIC. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t tick;
    int64_t time_ns;
} TickMoment;

typedef struct {
    bool counts_cycles; /* else a tick is a nanosecond of CLOCK_MONOTONIC */
    TickMoment first;
    double tick_ns;
} TickClock;

/* Takes the cycle counter if the kernel trusts it, and then a millisecond to measure its rate. */
TickClock tick_clock_choose(void);

/* The same with no wait, and so with no rate until it is refined. */
TickClock tick_clock_begin(void);

/* Measures the rate again, over all the time since it was chosen. Returns the present. */
TickMoment tick_clock_refine(TickClock *clock);

int64_t tick_clock_time_ns(const TickClock *clock, uint64_t tick);
