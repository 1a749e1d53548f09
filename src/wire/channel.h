/* The memory that one recorder shares with all its agents: a few rings and a table of modules.
 *
 * It is a System V segment because that needs no descriptor and no file in the program, and goes
 * away by itself. Rings belong to no thread: a writer takes any that is free, and never waits. */
#pragma once

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "wire/calls.h"
#include "wire/heap.h"
#include "wire/mpi.h"
#include "wire/records.h"
#include "wire/timing.h"

/* By default this signal is ignored, so one that strays, say across exec, kills nothing. */
#define WIRE_SAMPLE_SIGNAL SIGURG

enum {
    WIRE_RING_SIZE = 1 << 20,
    WIRE_RING_LIMIT = 64,
    WIRE_MODULE_SLOTS = 1 << 16,
    WIRE_CACHE_LINE = 64,
};

/* What the agent is to do. */
typedef enum {
    WIRE_SAMPLING = 1 << 0,
    WIRE_READY_TIME = 1 << 1, /* the recorder sees no context switches */
    WIRE_THREADING = 1 << 2,
    WIRE_INPUT_OUTPUT = 1 << 3,
    WIRE_CALLS = 1 << 4,
    WIRE_TIMING = 1 << 5, /* of traced calls */
    WIRE_HEAP = 1 << 6,
    WIRE_MPI = 1 << 7,
    WIRE_LINGERING =
        1 << 8, /* the recorder is a node's daemon, which may need a rank to wait at its exit */
    WIRE_BESIDE_PTRACE = 1 << 9, /* the recorder samples the programs that get no agent */
    WIRE_LEAVES_GO = 1 << 10,    /* and Go's are to get none */
} WireAnalysis;

typedef struct {
    _Alignas(
        WIRE_CACHE_LINE) _Atomic uint64_t writer; /* its PID namespace and thread id; 0 if free */
    _Atomic uint64_t head;
    _Alignas(WIRE_CACHE_LINE) _Atomic uint64_t tail;
} WireRing;

typedef struct {
    uint64_t cookie; /* tells this segment from a later one with the same id */
    int64_t period_ns;
    uint32_t analyses;
    uint32_t ring_count;
    _Atomic bool closed; /* the recording is over */
    _Alignas(WIRE_CACHE_LINE) _Atomic uint64_t sequence;
    _Atomic uint64_t sequence_read; /* the recorder has acted on all records before this */
    _Atomic uint64_t lost_samples;
    _Alignas(WIRE_CACHE_LINE) WireCallsShared calls;
    WireTimingShared timing;
    WireHeapShared heap;
    WireMpiShared mpi;
    WireRing rings[WIRE_RING_LIMIT];
    _Atomic uint64_t modules[WIRE_MODULE_SLOTS]; /* identities; a module's id is its slot plus 1 */
    uint8_t data[][WIRE_RING_SIZE];
} WireShared;

/* The program can write anything into `shared`, so each side keeps its own `ring_count`. */
typedef struct {
    WireShared *shared;
    uint32_t ring_count;
} WireChannel;

static inline size_t wire_shared_size(uint32_t ring_count)
{
    return sizeof(WireShared) + (size_t)ring_count * WIRE_RING_SIZE;
}

/* Sends the `record_size` bytes that start with `header`, then `tail`. Sets the header's size and
 * sequence. Fails if no ring has room. Async-signal-safe, as are the next two. */
bool wire_send(WireChannel channel, WireHeader *header, size_t record_size, const void *tail,
               size_t tail_size);

/* A module's id, or 0 if it is not in the table or there is no room for it. */
uint32_t wire_module_find(WireChannel channel, uint64_t identity);
uint32_t wire_module_add(WireChannel channel, uint64_t identity);

typedef enum {
    WIRE_READ_RECORD,
    WIRE_READ_NOTHING,
    WIRE_READ_DAMAGE, /* the ring was scribbled on; all that it held is skipped */
} WireRead;

/* Finds the record at `*position` and moves past it, unless it was sent at or after the sequence
 * number `horizon`. The record stays in the ring until the caller moves the ring's tail. */
WireRead wire_read(WireChannel channel, uint32_t ring, uint64_t horizon, uint64_t *position,
                   const WireHeader **record, uint32_t *size);
