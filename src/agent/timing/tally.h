/* Adds a call to the sums, and now and then keeps its span. */
#pragma once

#include "agent/timing/timing.h"

enum {
    TALLY_AFTER_PAUSE = TIMING_RESERVOIRS - 1,
    TALLY_SHORT_TICKS = 1 << 27,
};

KEEPS_REGISTERS void tally_make(_Atomic uint16_t *place, uint32_t function);
/* As tally_add, for any call. */
KEEPS_REGISTERS void tally_add_notable(WireTally *tally, int64_t ticks, uint64_t start_tick,
                                       uint64_t end_tick);

/* The calling thread's for that function; NULL if there is no room. */
static inline WireTally *tally_of(WireTimingArea *area, uint32_t function)
{
    _Atomic uint16_t *place = &area->tally_numbers[timing_thread_number % TIMING_STRIPES][function];
    if (__builtin_expect(*place == 0, false))
        tally_make(place, function);
    uint32_t index = *place - 1U;
    return index < TIMING_TALLY_LIMIT ? &area->tallies[index] : NULL;
}

static inline bool tally_admits(uint32_t reservoir, uint64_t end_tick)
{
    return end_tick * GOLDEN_RATIO >= timing.area->bar[reservoir];
}

/* Two octaves of lengths share one. The longest calls get a number beyond the last. */
static inline uint32_t tally_reservoir(uint64_t ns)
{
    return timing_bucket_shift(ns) / 2;
}

static inline void tally_count(WireTally *tally, uint64_t ns)
{
    tally->total_ns += ns;
    tally->buckets[timing_bucket_of(ns)]++;
}

/* The next reading of the clock waits for all of this, so a short call needs no wide product and no
 * check of bounds. `ticks` is the call's length less the probes. */
static inline void tally_add(WireTally *tally, int64_t ticks, uint64_t start_tick,
                             uint64_t end_tick)
{
    uint64_t ns = ticks > 0 ? ticks * timing.tick_scale >> 32 : 0;
    bool is_notable = ticks >= TALLY_SHORT_TICKS || ~ns > tally->inverted_least_ns ||
                      ns > tally->most_ns || end_tick >= tally->pause_end_tick ||
                      tally_admits(tally_reservoir(ns), end_tick);
    if (__builtin_expect(is_notable, false))
        tally_add_notable(tally, ticks, start_tick, end_tick);
    else
        tally_count(tally, ns);
}
