#include "agent/timing/integer_only.h"
BEGIN_INTEGER_ONLY

#include "agent/timing/tally.h"

#define LONGEST_NS ((UINT64_C(1) << TIMING_LONGEST_BITS) - 1)

enum {
    /* A fair sample takes in this many while the calls double: its size times ln 2. */
    ADMITTED_IN_DOUBLING = TIMING_RESERVOIR_SIZE * 693 / 1000,
};

static uint16_t new_tally(_Atomic uint16_t *place, uint32_t function, uint32_t limit)
{
    WireTimingArea *area = timing.area;
    uint32_t index = area->tallies_used < limit ? area->tallies_used++ : limit;
    if (index >= limit)
        return 0;
    area->tallies[index].function_plus_one = function + 1;
    uint16_t number = 0;
    return atomic_compare_exchange_strong(place, &number, index + 1) ? index + 1 : number;
}

/* Each function can have one in the first stripe. The other stripes share it when room is short. */
KEEPS_REGISTERS void tally_make(_Atomic uint16_t *place, uint32_t function)
{
    _Atomic uint16_t *common = &timing.area->tally_numbers[0][function];
    if (new_tally(place, function, TIMING_TALLY_LIMIT - TIMING_FUNCTION_LIMIT) == 0)
        *place = atomic_load(common) ?: new_tally(common, function, TIMING_TALLY_LIMIT);
}

static bool raise_to(_Atomic uint64_t *most, uint64_t value)
{
    for (uint64_t old = *most; value > old;)
        if (atomic_compare_exchange_weak(most, &old, value))
            return true;
    return false;
}

static void write_span(WireCallSpan *span, const WireTally *tally, uint64_t start_tick,
                       uint64_t end_tick)
{
    WireCallSpan new = {start_tick, end_tick, timing_thread_number, tally->function_plus_one - 1};
    new.seal = wire_span_seal(&new);
    *span = new;
}

/* Reservoir sampling, with a chance that falls in steps, so that most calls only read. */
static void offer_span(uint32_t reservoir, const WireTally *tally, uint64_t start_tick,
                       uint64_t end_tick)
{
    if (!tally_admits(reservoir, end_tick))
        return;
    WireTimingArea *area = timing.area;
    uint64_t place = area->admitted[reservoir]++;
    if (place >= TIMING_RESERVOIR_SIZE) {
        /* The chance stays 1 for the first half of a doubling, which makes it right on average. */
        uint64_t halvings =
            (place - TIMING_RESERVOIR_SIZE + ADMITTED_IN_DOUBLING / 2) / ADMITTED_IN_DOUBLING;
        area->bar[reservoir] = ~(UINT64_MAX >> halvings % 64);
        place = (start_tick * GOLDEN_RATIO >> 32) % TIMING_RESERVOIR_SIZE;
    }
    write_span(&area->reservoirs[reservoir][place], tally, start_tick, end_tick);
}

KEEPS_REGISTERS void tally_add_notable(WireTally *tally, int64_t ticks, uint64_t start_tick,
                                       uint64_t end_tick)
{
    uint64_t ns = ticks > 0 ? (unsigned __int128)ticks * timing.tick_scale >> 32 : 0;
    ns = ns < LONGEST_NS ? ns : LONGEST_NS;
    raise_to(&tally->inverted_least_ns, ~ns);
    if (raise_to(&tally->most_ns, ns))
        write_span(&tally->longest, tally, start_tick, end_tick);
    tally_count(tally, ns);
    uint32_t reservoir = tally_reservoir(ns);
    offer_span(reservoir < TALLY_AFTER_PAUSE ? reservoir : TALLY_AFTER_PAUSE - 1, tally, start_tick,
               end_tick);
    /* Else a flood of calls would leave nothing of a rare function, or of a quiet time. */
    if (end_tick >= tally->pause_end_tick) {
        tally->pause_end_tick = end_tick + timing.pause_ticks;
        offer_span(TALLY_AFTER_PAUSE, tally, start_tick, end_tick);
    }
}

END_INTEGER_ONLY
