/* Adds a call to the sums, and now and then keeps its span. */
#include "agent/timing/integer_only.h"
BEGIN_INTEGER_ONLY

#include "agent/timing/timing.h"

enum {
    AFTER_PAUSE = TIMING_RESERVOIRS - 1,
    SHORTEST_CLASS_BITS = 6,
    /* A fair sample takes in this many while the calls double: its size times ln 2. */
    ADMITTED_IN_DOUBLING = TIMING_RESERVOIR_SIZE * 693 / 1000,
};

#define RELAXED memory_order_relaxed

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
__attribute__((noinline)) static uint16_t find_tally(uint32_t stripe, uint32_t function)
{
    _Atomic uint16_t *own = &timing.area->tally_numbers[stripe][function];
    _Atomic uint16_t *common = &timing.area->tally_numbers[0][function];
    uint16_t number = new_tally(own, function, TIMING_TALLY_LIMIT - TIMING_FUNCTION_LIMIT);
    if (number == 0)
        *own = number = atomic_load(common) ?: new_tally(common, function, TIMING_TALLY_LIMIT);
    return number;
}

WireTally *tally_of(uint32_t function)
{
    uint32_t stripe = timing_thread.number % TIMING_STRIPES;
    function %= TIMING_FUNCTION_LIMIT;
    uint32_t number = atomic_load_explicit(&timing.area->tally_numbers[stripe][function], RELAXED)
                          ?: find_tally(stripe, function);
    return number - 1 < TIMING_TALLY_LIMIT ? &timing.area->tallies[number - 1] : NULL;
}

static bool raise_to(_Atomic uint64_t *most, uint64_t value)
{
    for (uint64_t old = atomic_load_explicit(most, RELAXED); value > old;)
        if (atomic_compare_exchange_weak(most, &old, value))
            return true;
    return false;
}

static void write_span(WireCallSpan *span, const WireTally *tally, uint64_t start_tick,
                       uint64_t end_tick)
{
    WireCallSpan new = {start_tick, end_tick, timing_thread.number, tally->function_plus_one - 1};
    new.seal = wire_span_seal(&new);
    *span = new;
}

static uint64_t scramble(uint64_t word)
{
    word *= 0x9e3779b97f4a7c15ULL;
    word = (word ^ word >> 32) * 0xd6e8feb86659fd93ULL;
    return word ^ word >> 32;
}

/* Reservoir sampling, with a chance that falls in steps, so that most calls only read. */
static inline void offer_span(uint32_t reservoir, const WireTally *tally, uint64_t start_tick,
                              uint64_t end_tick)
{
    WireTimingArea *area = timing.area;
    uint64_t random = scramble(end_tick);
    if (__builtin_clzll(random | 1) < atomic_load_explicit(&area->rarity[reservoir], RELAXED))
        return;
    uint64_t place = area->admitted[reservoir]++;
    if (place >= TIMING_RESERVOIR_SIZE) {
        /* The chance is 1 for the first half of a doubling, which makes it right on average. */
        area->rarity[reservoir] =
            (place - TIMING_RESERVOIR_SIZE + ADMITTED_IN_DOUBLING / 2) / ADMITTED_IN_DOUBLING;
        place = random % TIMING_RESERVOIR_SIZE;
    }
    write_span(&area->reservoirs[reservoir][place], tally, start_tick, end_tick);
}

static uint32_t reservoir_of(uint64_t ns)
{
    uint32_t class = (64 - __builtin_clzll(ns >> (SHORTEST_CLASS_BITS - 1) | 1)) / 2;
    return class < AFTER_PAUSE ? class : AFTER_PAUSE - 1;
}

void tally_add(WireTally *tally, uint64_t ns, uint64_t start_tick, uint64_t end_tick)
{
    raise_to(&tally->inverted_least_ns, ~ns);
    if (raise_to(&tally->most_ns, ns))
        write_span(&tally->longest, tally, start_tick, end_tick);
    atomic_fetch_add_explicit(&tally->total_ns, ns, RELAXED);
    atomic_fetch_add_explicit(&tally->buckets[timing_bucket_of(ns)], 1, RELAXED);

    offer_span(reservoir_of(ns), tally, start_tick, end_tick);
    /* Else a flood of calls would leave nothing of a rare function, or of a quiet time. */
    if (end_tick >= atomic_load_explicit(&tally->pause_end_tick, RELAXED)) {
        atomic_store_explicit(&tally->pause_end_tick, end_tick + timing.pause_ticks, RELAXED);
        offer_span(AFTER_PAUSE, tally, start_tick, end_tick);
    }
}

END_INTEGER_ONLY
