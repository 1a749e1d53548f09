/* Gives each return address a trampoline, for good. */
#pragma once

#include "agent/timing/timing.h"

enum {
    TRAMPOLINE_PROBES = 128,
};

/* The trampoline reads the first, and its unwind table reads the second. */
typedef struct {
    _Atomic uint64_t next; /* another trampoline, after a tail call */
    uint64_t last;         /* the program's own return address */
    uint64_t depth;        /* of trampolines on the way there, with this one */
    _Atomic bool is_ready;
} TrampolineReturn;

_Static_assert(sizeof(TrampolineReturn) == TRAMPOLINE_SIZE, "as x86_64.S has it");

TIMING_SHARED TrampolineReturn probe_returns[TRAMPOLINE_COUNT];
TIMING_SHARED const uint8_t probe_trampolines[TRAMPOLINE_COUNT][TRAMPOLINE_SIZE];

void trampolines_tell_layout(void);
KEEPS_REGISTERS void trampolines_make_ready(uint64_t index);

/* TRAMPOLINE_COUNT or more if `address` is in none. */
static inline uint64_t trampolines_index(uint64_t address)
{
    return (address - (uint64_t)probe_trampolines) / TRAMPOLINE_SIZE;
}

/* How many trampolines a return to this address passes. */
static inline uint64_t trampolines_depth(uint64_t return_address)
{
    uint64_t index = trampolines_index(return_address);
    return __builtin_expect(index < TRAMPOLINE_COUNT, false) ? probe_returns[index].depth : 0;
}

/* The trampoline that leads to `return_address`, which is not 0; or 0 if none is left. */
static inline uint64_t trampolines_claim(uint64_t return_address)
{
    uint64_t hash = hash_bits(return_address, TRAMPOLINE_BITS);
    for (uint64_t end = hash + TRAMPOLINE_PROBES; hash < end; hash++) {
        uint64_t index = hash % TRAMPOLINE_COUNT;
        if (!timing_claim(&probe_returns[index].next, return_address))
            continue;
        if (__builtin_expect(!probe_returns[index].is_ready, false))
            trampolines_make_ready(index);
        return (uint64_t)probe_trampolines[index];
    }
    return 0;
}
