/* Splits a thread's life into running, ready and blocked. Times are the result's. */
#pragma once

#include <stdint.h>

#include "store/rows.h"

typedef enum {
    LIFE_RUNNING = STORE_STATE_RUNNING,
    LIFE_READY = STORE_STATE_READY,     /* preempted, or new and yet to run */
    LIFE_BLOCKED = STORE_STATE_BLOCKED, /* until it runs: a switch record does not tell of waking */
} LifeState;

typedef struct {
    LifeState state;
    int64_t since_ns;
    int64_t cpu_ns;
    int64_t paused_cpu_ns;  /* not kept, yet no time off the CPU either */
    int64_t ready_ns;       /* STORE_UNKNOWN until something is known of it */
    int64_t last_block_ns;  /* how long it was blocked most recently */
    int64_t ready_clock_ns; /* the scheduler's count, as last seen */
} Life;

/* From context switches. */
void life_enter(Life *life, LifeState state, int64_t time_ns);

/* Without them: from a reading of the scheduler's own count, which is negative if it failed. */
void life_take_ready_clock(Life *life, int64_t clock_ns);

/* Sets the row's ready and blocked time, for a life that lasts until `time_ns`. */
void life_describe(const Life *life, int64_t time_ns, StoreThread *row);
