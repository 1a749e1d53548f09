/* Counting's line to the recorder. Every wait ends soon if the recorder is dead or stopped.
 * Async-signal-safe. */
#pragma once

#include "agent/agent.h"

/* NULL until recorder_attach has succeeded. */
extern WireCounts *recorder_counts;
extern uint32_t recorder_page_count;

bool recorder_attach(void);

static inline WireCallsShared *recorder_shared(void)
{
    return &agent.channel.shared->calls;
}

/* Waits for room in the rings, if it must. */
bool recorder_send(WireHeader *record, size_t size);

/* Waits for the answer on a module that has been told of. Returns false if none came; otherwise
 * `*plan` is NULL for a module that is to be left alone. */
bool recorder_await_plan(uint32_t module, const WirePlan **plan);
