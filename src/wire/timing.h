/* The times of traced calls. All processes of a recording add them up in one area of shared memory,
 * so they outlive a process that is killed. The assembler reads the first part too. */
#pragma once

/* A traced function returns through one of the agent's trampolines. Each serves one return address
 * of the program's, and these are the offsets of its instructions after the first. */
#define TRAMPOLINE_BITS 14
#define TRAMPOLINE_COUNT (1 << TRAMPOLINE_BITS)
#define TRAMPOLINE_SIZE 32
#define TRAMPOLINE_CALL 4
#define TRAMPOLINE_PUSH 8
#define TRAMPOLINE_JUMP 14

#ifndef __ASSEMBLER__

#include <stdatomic.h>
#include <stdbool.h>

#include "wire/records.h"

enum {
    TIMING_FUNCTION_LIMIT = 8192,
    /* Threads seldom share a tally, and so a cache line, while there are tallies to spare. */
    TIMING_STRIPES = 64,
    TIMING_TALLY_LIMIT = 2 * TIMING_FUNCTION_LIMIT,

    TIMING_BUCKET_BITS = 4,   /* an octave has 16 buckets */
    TIMING_LONGEST_BITS = 47, /* 39 hours */
    TIMING_BUCKETS = (TIMING_LONGEST_BITS - TIMING_BUCKET_BITS + 1) << TIMING_BUCKET_BITS,

    /* One for each fourfold of length, and a last for calls that follow a pause. */
    TIMING_RESERVOIRS = 16,
    TIMING_RESERVOIR_SIZE = 8192,
};

typedef enum {
    TIMING_NO_MEMORY,
    TIMING_SHADOW_STACK,
    TIMING_OBSTACLES,
} TimingObstacle;

/* Part of the memory that the recorder shares with all agents. */
typedef struct {
    int32_t segment;     /* holds a WireTimingArea */
    bool counts_cycles;  /* a tick is the processor's; else it is a CLOCK_MONOTONIC nanosecond */
    uint64_t tick_scale; /* nanoseconds in 2^32 ticks */
    _Atomic uint32_t hindered_processes[TIMING_OBSTACLES];
} WireTimingShared;

/* Two threads may write one at once, and a writer may be killed, so it has a seal. */
typedef struct {
    uint64_t start_tick;
    uint64_t end_tick;
    uint32_t thread_number;
    uint32_t function;
    uint64_t seal;
} WireCallSpan;

static inline uint64_t wire_span_seal(const WireCallSpan *span)
{
    return ~(span->start_tick + 3 * span->end_tick +
             ((uint64_t)span->thread_number << 32 | span->function));
}

/* Some of one function's calls. Zeroed memory is an empty one. */
typedef struct {
    _Alignas(64) _Atomic uint64_t entered;
    _Atomic uint64_t untimed; /* these are not among the entered */
    _Atomic uint64_t total_ns;
    _Atomic uint64_t inverted_least_ns;
    _Atomic uint64_t most_ns;
    _Atomic uint64_t pause_end_tick;
    _Atomic uint32_t function_plus_one;
    WireCallSpan longest;
    _Atomic uint64_t buckets[TIMING_BUCKETS];
} WireTally;

typedef struct {
    _Atomic bool is_paused;
    _Atomic uint32_t probe_ns;
    _Atomic uint64_t bar[TIMING_RESERVOIRS]; /* a call gets in if its random number reaches it */
    _Alignas(64) _Atomic uint32_t threads_numbered;
    _Atomic uint32_t tallies_used;
    _Atomic uint64_t admitted[TIMING_RESERVOIRS];
    /* A tally's index plus one, or 0. */
    _Alignas(64) _Atomic uint16_t tally_numbers[TIMING_STRIPES][TIMING_FUNCTION_LIMIT];
    WireCallSpan reservoirs[TIMING_RESERVOIRS][TIMING_RESERVOIR_SIZE];
    WireTally tallies[TIMING_TALLY_LIMIT];
} WireTimingArea;

/* The buckets around `ns` are 2 to the power of this wide. */
static inline uint32_t timing_bucket_shift(uint64_t ns)
{
    return (63 ^ __builtin_clzll(ns | 1 << TIMING_BUCKET_BITS)) - TIMING_BUCKET_BITS;
}

/* `ns` is below 2^TIMING_LONGEST_BITS. */
static inline uint64_t timing_bucket_of(uint64_t ns)
{
    return (timing_bucket_shift(ns) << TIMING_BUCKET_BITS) + (ns >> timing_bucket_shift(ns));
}

static inline int64_t timing_bucket_start_ns(uint32_t bucket)
{
    uint32_t octave = bucket >> TIMING_BUCKET_BITS;
    uint32_t shift = octave > 0 ? octave - 1 : 0;
    return (int64_t)(bucket - (shift << TIMING_BUCKET_BITS)) << shift;
}

enum {
    WIRE_TIMING_LAYOUT = WIRE_FAMILY_TIMING,
    WIRE_TIMING_RETURN,
    WIRE_TIMING_THREAD,
};

/* Where the probe is in the sender: the trampolines, and then its other code up to `end`. */
typedef struct {
    WireHeader header;
    uint64_t trampolines;
    uint64_t end;
} WireTimingLayout;

/* Sent before the trampoline is first used. */
typedef struct {
    WireHeader header;
    uint64_t trampoline;     /* its index */
    uint64_t return_address; /* the program's own, past any other trampolines */
} WireTimingReturn;

/* The number that the sender goes by in spans. */
typedef struct {
    WireHeader header;
    uint64_t number;
} WireTimingThread;

#endif
