/* A hook is told which function was called, and by whom. A tracepoint fires deep inside that
 * function, so both must be read from the stack. */
#pragma once

#include "record/profile.h"
#include "wire/waits.h"

typedef struct TraceFrames TraceFrames;

typedef struct {
    size_t library_frames; /* how many of the innermost are the C library's, or a runtime's */
    WaitKind kind;         /* what their names tell; WAIT_OTHER if nothing */
} LibraryCall;

TraceFrames *trace_frames_new(const Modules *modules);
void trace_frames_free(TraceFrames *known);

/* `frames` are innermost first. A stack that is all the library's own keeps all of its frames. */
LibraryCall trace_frames_read(TraceFrames *known, const CodeLocation *frames, size_t count);
