/* Adds a call to the sums, and now and then keeps its span. */
#pragma once

#include "agent/timing/timing.h"

enum {
    TALLY_AFTER_PAUSE = TIMING_RESERVOIRS - 1,
};

KEEPS_REGISTERS void tally_make(_Atomic uint16_t *place, uint32_t function);
KEEPS_REGISTERS void tally_note(WireTally *tally, uint64_t ns, uint64_t start_tick,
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

/* Two octaves of buckets share one. */
static inline uint32_t tally_reservoir(uint32_t bucket)
{
    uint32_t reservoir = bucket >> (TIMING_BUCKET_BITS + 1);
    return reservoir < TALLY_AFTER_PAUSE ? reservoir : TALLY_AFTER_PAUSE - 1;
}

static inline bool tally_admits(uint32_t reservoir, uint64_t end_tick)
{
    return end_tick * GOLDEN_RATIO >= timing.area->bar[reservoir];
}

static inline void tally_add(WireTally *tally, uint64_t ns, uint64_t start_tick, uint64_t end_tick)
{
    uint32_t bucket = timing_bucket_of(ns);
    bool is_notable = ~ns > tally->inverted_least_ns || ns > tally->most_ns ||
                      end_tick >= tally->pause_end_tick ||
                      tally_admits(tally_reservoir(bucket), end_tick);
    if (__builtin_expect(is_notable, false))
        tally_note(tally, ns, start_tick, end_tick);
    tally->total_ns += ns;
    tally->buckets[bucket]++;
}
