/* What a system call says of the wait inside it. */
#pragma once

#include "record/account/wait_ledger.h"
#include "record/trace/trace_descriptors.h"

enum {
    SYSTEM_CALL_ARGUMENTS = 6,
};

typedef struct {
    int64_t number;
    uint64_t arguments[SYSTEM_CALL_ARGUMENTS];
    int64_t entered_ns;
} SystemCall;

/* Tracepoint filters: the calls whose entry matters, those whose return does, and the futex
 * operations that wake. */
char *trace_calls_entry_filter(void);
char *trace_calls_return_filter(void);
char *trace_calls_wake_filter(void);

/* Whether it is one of those whose return will be seen. */
bool trace_calls_may_block(int64_t number);

/* Takes in what the call does to others: it may close a descriptor, fill a pipe or end a thread. */
void trace_calls_enter(Tasks *tasks, TraceDescriptors *descriptors, Thread *thread,
                       const SystemCall *call);

/* For a call that has blocked: all but the stack. */
WaitStart trace_calls_wait(const Tasks *tasks, TraceDescriptors *descriptors, const Thread *thread,
                           const SystemCall *call);
WaitFinish trace_calls_finish(const SystemCall *call, int64_t result, int64_t time_ns);

/* Whether a signal broke the call off. It is restarted, unless a handler runs or the thread dies.
 */
bool trace_calls_is_suspended(int64_t result);

/* The thread that owns the glibc mutex at `address` at this moment, or NULL. */
const Thread *trace_calls_mutex_owner(const Tasks *tasks, const Thread *thread, uint64_t address);
