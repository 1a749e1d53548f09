/* Reports the calling thread's waits, for -a threading. A hook calls these only if
 * hook_is_wanted(WIRE_THREADING). Async-signal-safe; errno is left alone. */
#pragma once

#include "agent/hooks.h"
#include "wire/waits.h"

/* The caller fills in the first six fields, as far as it knows them, and zeroes the rest. */
typedef struct {
    WaitKind kind;
    uint64_t address;
    CodeLocation made_at;
    int32_t awaited_tid;
    int64_t since_ns;   /* 0 for now; earlier, to tell of a call that turns out to have blocked */
    bool is_in_made_at; /* puts that code on top of a stack that has none of the program's */
    uint64_t serial;
    bool was_sent;
} Wait;

/* As in WireWaitEnd. */
typedef struct {
    int64_t busy_ns;
    uint64_t ready_pipe;
    int32_t reaped_pid;
    bool gave_up;
} WaitOutcome;

/* Set while the thread is in an OpenMP runtime, whose inner waits are part of one reported wait. */
extern AGENT_THREAD_LOCAL bool wait_is_covered;

static inline bool wait_is_wanted(void)
{
    return hook_is_wanted(WIRE_THREADING) && !wait_is_covered;
}

/* Around a call that is about to block. A wait that is never ended (by cancellation, longjmp or
 * death) does no harm. One inside another interrupts the outer one for its own length. */
void wait_begin(Wait *wait);
void wait_end(Wait *wait, WaitOutcome outcome);

/* Evaluates `call` as a wait that has no object, if waits are wanted. */
#define WAIT_DURING(kind, call)                                                                    \
    ({                                                                                             \
        Wait wait_ = {kind};                                                                       \
        if (wait_is_wanted())                                                                      \
            wait_begin(&wait_);                                                                    \
        __auto_type result_ = (call);                                                              \
        if (wait_.serial != 0)                                                                     \
            wait_end(&wait_, (WaitOutcome){0});                                                    \
        result_;                                                                                   \
    })

/* Just before the call that may wake waiters on `address`; never after, for they may run at once.
 */
void wait_release(WaitKind kind, uint64_t address, bool with_stack);

/* In the thread that began the parallel region whose code is `region`, once it is over. */
void wait_region_ended(const void *region, int64_t since_ns, int threads);

/* Sends what full rings have held up, waiting about a second for room if need be. */
void wait_flush(void);
