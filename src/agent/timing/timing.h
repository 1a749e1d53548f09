/* What the parts of the probe share. All of it is async-signal-safe and takes no lock. */
#pragma once

#include "agent/agent.h"

enum {
    PROBE_COST_FRACTION_BITS = 4,
};

typedef struct {
    WireTimingArea *area; /* NULL while no call is timed */
    /* NULL if ticks are cycles. It goes straight to the vDSO, which uses no vector register. */
    __typeof__(clock_gettime) *read_clock;
    uint64_t tick_scale;
    uint64_t pause_ticks;
    /* In fractions of a tick: what the probe adds to its own call's time, and to an outer one's. */
    uint64_t inner_cost;
    uint64_t outer_cost;
    uint32_t first_thread_number; /* a lower one is a thread of the parent process */
} Timing;

extern Timing timing;

typedef struct {
    uint32_t number; /* unique in the recording; 0 until it needs one */
    uint32_t probes; /* how many calls it has begun to time */
} TimingThread;

extern AGENT_THREAD_LOCAL TimingThread timing_thread;

/* Whether an entry of a table that only grows holds `key`, which it takes if it is free. */
static inline bool timing_claim(_Atomic uint64_t *entry, uint64_t key)
{
    uint64_t found = atomic_load_explicit(entry, memory_order_relaxed);
    return (found == 0 && atomic_compare_exchange_strong(entry, &found, key)) || found == key;
}

uint64_t timing_now_tick(void);

/* Gives the calling thread a new number. */
void timing_number_thread(void);

/* Makes a call as a stub would, with a probe_order. */
void probe_call(uint64_t order);

/* A call in progress. */
typedef struct {
    WireTally *tally; /* NULL once it has returned */
    uint64_t tick;
    uint64_t return_address;
    TimingThread thread;
} CallStart;

bool starts_init(void);

/* The place for the call whose return address is at `slot`, and is that of `depth` trampolines in a
 * row. NULL if there is no room. */
CallStart *starts_at(const uint64_t *slot, uint32_t depth);

/* The calling thread's for that function; NULL if there is no room. */
WireTally *tally_of(uint32_t function);
void tally_add(WireTally *tally, uint64_t ns, uint64_t start_tick, uint64_t end_tick);

/* The trampoline that leads to `return_address`; 0 if none is left. */
uint64_t trampolines_claim(uint64_t return_address);

/* How many trampolines a return to this address passes. */
uint32_t trampolines_depth(uint64_t return_address);

void trampolines_tell_layout(void);
