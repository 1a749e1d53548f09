/* The starts of the calls in progress, by the place of their return addresses. That place has one
 * call at a time, on whichever stack and thread, so nothing needs to learn of an exception, a
 * longjmp or a switch of fibers: a start that was left behind is overwritten some day. */
#pragma once

#include "agent/timing/timing.h"

typedef struct {
    uint64_t return_address; /* 0 once the call has returned */
    uint64_t tick;
    uint64_t probe_spent;
    uint32_t thread_number;
    uint32_t tally_offset; /* in the area */
} CallStart;

enum {
    /* A page of starts serves one stretch of a stack. */
    STARTS_IN_PAGE = ARCH_SMALLEST_PAGE / sizeof(CallStart),
    STARTS_PAGE_BITS = 16,
    STARTS_PROBES = 64,
    STARTS_DEPTH_SHIFT = 56,
};

typedef struct {
    uint64_t page_mask;
    CallStart (*pages)[STARTS_IN_PAGE];
    _Atomic uint64_t *stretches; /* for each page: the one that it serves, or 0 */
} Starts;

TIMING_SHARED Starts starts;

bool starts_init(void);

/* The place for the call whose return address is at `slot`, and leads through `depth` trampolines.
 * NULL if there is no room. */
static inline CallStart *starts_at(const uint64_t *slot, uint64_t depth)
{
    uint64_t word = (uint64_t)slot / sizeof *slot;
    uint64_t stretch = word / STARTS_IN_PAGE | depth << STARTS_DEPTH_SHIFT;
    uint64_t hash = hash_bits(stretch, STARTS_PAGE_BITS);
    for (uint64_t end = hash + STARTS_PROBES; hash < end; hash++)
        if (timing_claim(&starts.stretches[hash & starts.page_mask], stretch))
            return &starts.pages[hash & starts.page_mask][word % STARTS_IN_PAGE];
    return NULL;
}
