/* What the parts of the probe share. All of it is async-signal-safe and takes no lock. */
#pragma once

#include "agent/agent.h"
#include "unwind/hash.h"

/* So that the probe reaches what is declared here without a table. */
#define TIMING_SHARED extern __attribute__((visibility("hidden")))

/* For what the probe calls, now and then: it need save only the few registers of its usual way.
 * Such a function must return nothing, and may find the stack unaligned. */
#define KEEPS_REGISTERS                                                                            \
    __attribute__((no_caller_saved_registers, target("general-regs-only"), noinline))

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

TIMING_SHARED Timing timing;

/* Unique in the recording; 0 until the thread needs one. */
extern AGENT_THREAD_LOCAL uint32_t timing_thread_number;

/* What probes have cost the thread so far, in those fractions. The counting routine adds to it too.
 */
extern AGENT_THREAD_LOCAL uint64_t probe_spent;
TIMING_SHARED uint64_t probe_counting_cost;

/* Whether an entry of a table that only grows holds `key`, which it takes if it is free. */
static inline bool timing_claim(_Atomic uint64_t *entry, uint64_t key)
{
    uint64_t found = atomic_load_explicit(entry, memory_order_relaxed);
    return __builtin_expect(found == key, true) ||
           (found == 0 && (atomic_compare_exchange_strong(entry, &found, key) || found == key));
}

KEEPS_REGISTERS void timing_read_clock(uint64_t *tick);

static inline uint64_t timing_now_tick(void)
{
    if (__builtin_expect(!timing.read_clock, true))
        return arch_cycles();
    uint64_t tick = 0;
    timing_read_clock(&tick);
    return tick;
}

/* Gives the calling thread a new number. */
KEEPS_REGISTERS void timing_number_thread(void);

/* Makes a call as a stub would, with a probe_order. */
void probe_call(uint64_t order);
