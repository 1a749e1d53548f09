/* What every family of hooks shares. A family is only in the agent libraries that are loaded when
 * an analysis needs it.
 *
 * All of it is async-signal-safe, leaves errno alone and is no cancellation point. */
#pragma once

#include <dlfcn.h>

#include "agent/next.h"
#include "agent/threads.h"

/* Whether the calling thread is to report on behalf of any of these WireAnalysis bits. */
static inline bool hook_is_wanted(uint32_t analyses)
{
    return (agent.analyses & analyses) && current_thread;
}

/* CLOCK_MONOTONIC, without a system call. */
int64_t hook_now_ns(void);

/* Sends a record that starts with a header, of which the caller sets only the type.
 * Fails if the rings are full, the recording is over, or this interrupts another send. */
bool hook_send(WireHeader *header, size_t size, const void *tail, size_t tail_size);

/* The same, with the stack of the hook's caller as the tail. Sets `*unwind_end`, in the record. */
bool hook_send_with_stack(WireHeader *header, size_t size, uint32_t *unwind_end);

/* The CodeLocation of code or data in a loaded file; 0 for the heap, a stack, and so on. */
uint64_t hook_locate(const void *address);
