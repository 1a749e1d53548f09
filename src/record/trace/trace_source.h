/* Waits and I/O without hooks, as the kernel's tracepoints show them, which takes privilege.
 *
 * The entry of a system call says what the thread may be about to wait for. Only if it then leaves
 * the CPU is its stack taken, and a wait begun; the call's return ends it. */
#pragma once

#include "record/kernel/kernel_source.h"

typedef struct TraceSource TraceSource;

/* Adds its probes to `kernel`, so it comes before anything is followed. The error's message is a
 * sentence or two on the cause and the way out. */
TraceSource *trace_source_new(KernelSource *kernel, GError **error);
void trace_source_free(TraceSource *source);

/* After attaching: begins the waits of the threads that were blocked already. */
void trace_source_adopt_blocked(TraceSource *source, pid_t pid);

/* After a drain up to `now_ns`; `last` if nothing will follow. */
void trace_source_settle(TraceSource *source, int64_t now_ns, bool last);

/* Whether the command is a Go program, whose system calls go past the C library and any hooks. */
bool trace_source_is_needed_for(const char *command);
