/* How calls are counted between the agents and the recorder.
 *
 * An agent tells of each file that is loaded, and waits for its plan. Counts go in a segment of
 * their own, which the recorder reads as they grow, so no way of ending can lose them. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>

#include "wire/plan.h"
#include "wire/records.h"

typedef enum {
    WIRE_CALLS_COUNTER = WIRE_FAMILY_CALLS,
    WIRE_CALLS_LOADED, /* a WireLoaded, as is the next */
    WIRE_CALLS_PATCHED,
} WireCallsType;

/* A process is about to count. */
typedef struct {
    WireHeader header;
    uint32_t counter; /* marks its pages; never 0, and never used again */
    uint32_t
        program; /* the counter of the process that loaded what it runs: itself, unless forked */
} WireCounter;

typedef enum {
    ROLE_EXECUTABLE,
    ROLE_LIBRARY,
    ROLE_LOADER, /* patched only to learn of libraries */
    ROLE_AGENT,
} WireRole;

typedef enum {
    PATCH_DONE,
    PATCH_NO_ROOM,   /* for the stubs, within reach of the file */
    PATCH_FORBIDDEN, /* code may not be written */
    PATCH_DIFFERS,   /* the code is not the file's */
    PATCH_SHADOW_STACK,
    PATCH_OUTCOMES,
} WireOutcome;

typedef struct {
    WireHeader header;
    uint32_t program;
    uint32_t module; /* the agents' id for it */
    uint32_t role;
    uint32_t outcome; /* this and the rest only once it is patched */
    uint64_t stubs;
    uint64_t bias;
} WireLoaded;

/* Calls from one place to one probe, by one thread at a time. A pair may have several tallies. */
typedef struct {
    uint64_t return_address;
    uint64_t probe;
    uint64_t calls;  /* 0 until the rest is filled in */
    uint64_t caller; /* a CodeLocation */
} WirePair;

enum {
    WIRE_PAGE_TALLIES = 128,
    WIRE_PAGE_LIMIT = 1 << 16,
    WIRE_ANSWER_SLOTS = (1 << 16) + 1,

    /* Any other answer is the offset of a plan. */
    WIRE_NO_ANSWER = 0,
    WIRE_LEAVE_ALONE = 1,
};

typedef struct {
    WirePair tallies[WIRE_PAGE_TALLIES];
} WirePage;

/* The start of that segment. Plans follow the pages. */
typedef struct {
    _Atomic uint32_t answers[WIRE_ANSWER_SLOTS]; /* by module */
    _Atomic uint32_t owners[WIRE_PAGE_LIMIT];    /* each page's counter, or 0 */
    _Alignas(sizeof(WirePage)) WirePage pages[];
} WireCounts;

static inline size_t wire_plans_offset(uint32_t page_count)
{
    return sizeof(WireCounts) + page_count * sizeof(WirePage);
}

/* Part of the memory that the recorder shares with all agents. */
typedef struct {
    int32_t segment; /* of the WireCounts */
    uint32_t page_count;
    uint32_t plan_bytes;
    bool patches_libraries;
    _Atomic uint32_t pulse;         /* a futex; it changes while the recorder is at work */
    _Atomic uint32_t stopped_pulse; /* the pulse at which an agent gave up waiting */
    _Atomic uint32_t waiters;
    _Atomic uint32_t counters;
    _Atomic uint32_t first_free_page; /* none before it is */
    _Atomic uint64_t lost_calls;
    _Atomic uint64_t missed_files; /* that ran unpatched, and could not say so */
} WireCallsShared;
