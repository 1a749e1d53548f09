/* How one file is to be patched so that its calls are counted. The recorder makes a plan, and the
 * agent follows it without decoding anything.
 *
 * A function's first instructions give way to a jump to its stub:
 *
 *     lea  -128(%rsp), %rsp     past the red zone
 *     push $probe               some stubs first try by themselves: see tally_index.h
 *     call *count(%rip)
 *     lea  136(%rsp), %rsp
 *     ...                       if it is traced, a jump through the timing probe
 *     ...                       the instructions that were moved, and a jump back
 *
 * So a routine finds its number at 8(%rsp), and the function's return address at
 * WIRE_RETURN_SLOT(%rsp). It must preserve every register and the flags, and may not assume that
 * the stack is aligned. */
#pragma once

#define WIRE_RED_ZONE 128
#define WIRE_RETURN_SLOT (16 + WIRE_RED_ZONE)

#ifndef __ASSEMBLER__

#include <stdbool.h>
#include <stdint.h>

/* The stubs begin with the addresses of these, which the agent fills in. */
typedef enum {
    WIRE_ROUTINE_COUNT,
    WIRE_ROUTINE_TRACE,
    WIRE_ROUTINE_LOADER, /* libraries are about to come or go, or just have */
    WIRE_ROUTINES,
} WireRoutine;

enum {
    WIRE_PATCH_LIMIT = 12,
};

enum {
    PROBE_FUNCTION_SHIFT = 48,
};

/* What a traced function's stub pushes before it jumps to WIRE_ROUTINE_TRACE. */
static inline uint64_t probe_order(uint64_t resume_address, uint32_t function)
{
    return resume_address | (uint64_t)function << PROBE_FUNCTION_SHIFT;
}

/* Addresses in a plan are link-time ones, and assume that the stubs lie at address 0. */
typedef struct {
    uint32_t address;
    uint8_t size;
    bool leads_to_stub; /* its last four bytes are a distance, to which the stubs' address is due */
    uint8_t before[WIRE_PATCH_LIMIT];
    uint8_t after[WIRE_PATCH_LIMIT];
} WirePatch;

/* What the stubs' code stands for, from `offset` up to the next place. */
typedef struct {
    uint32_t offset;
    uint32_t original;
    uint16_t stack_bytes;
    bool is_moved;
} WirePlace;

typedef struct {
    uint32_t offset; /* from the plan's own start */
    uint32_t count;
} WireList;

typedef struct {
    WireList code;      /* uint8_t */
    WireList exits;     /* uint32_t: where in the code there is a distance to the file */
    WireList addresses; /* uint32_t: where in it there is a 64-bit address of a place within it */
    WireList patches;   /* WirePatch, in order */
    WireList places;    /* WirePlace, in order */
} WirePlan;

static inline const void *wire_plan_list(const WirePlan *plan, WireList list)
{
    return (const uint8_t *)plan + list.offset;
}

/* A plan, as it was carried out in one process. */
typedef struct {
    const WirePlan *plan;
    uint64_t start; /* of the stubs, which take `plan->code.count` bytes */
    uint64_t bias;  /* the file's */
} WireStubs;

/* With `stack_bytes` added to the stack pointer, a thread in a stub is as if it were about to
 * execute the program's instruction at `address`. */
typedef struct {
    uint64_t address;
    uint32_t stack_bytes;
    bool is_moved; /* it is doing the program's own work, not Dwell's */
} StubOrigin;

/* Whether `address`, of an instruction or to return to, is in these stubs. Async-signal-safe. */
static inline bool wire_stubs_origin(const WireStubs *stubs, uint64_t address, StubOrigin *out)
{
    const WirePlace *places = wire_plan_list(stubs->plan, stubs->plan->places);
    uint64_t offset = address - stubs->start;
    if (offset >= stubs->plan->code.count)
        return false;
    uint32_t low = 0;
    for (uint32_t high = stubs->plan->places.count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (places[middle].offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return false;
    const WirePlace *place = &places[low - 1];
    *out = (StubOrigin){place->original + stubs->bias, place->stack_bytes, place->is_moved};
    return true;
}

#endif
