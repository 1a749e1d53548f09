/* -a io from system calls. A stack for each would swamp the rings, so only those that block have
 * one. */
#pragma once

#include "record/trace/trace_calls.h"

typedef struct TraceIo TraceIo;

TraceIo *trace_io_new(Tasks *tasks, TraceDescriptors *descriptors);
void trace_io_free(TraceIo *io);

typedef struct {
    int64_t result;
    int64_t time_ns;
    int64_t wait_ns;
    uint32_t stack_id; /* or 0 */
} CallOutcome;

/* Any call; most are no I/O. It is held back until its file's name is beyond doubt. */
void trace_io_add(TraceIo *io, const Thread *thread, const SystemCall *call, CallOutcome outcome);

/* All events up to `time_ns` have been seen. */
void trace_io_flush(TraceIo *io, int64_t time_ns);
