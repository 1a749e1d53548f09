/* Carries out a plan, wholly or not at all. None of the file's code may be running. */
#pragma once

#include "agent/modules.h"

/* `stubs` has the plan and the file's bias, and gets its `start`. `start` and `end` are the file's
 * own bounds. If this succeeds, either of the others may follow. */
WireOutcome patcher_map_stubs(WireStubs *stubs, uint64_t start, uint64_t end);
void patcher_unmap_stubs(const WireStubs *stubs);

WireOutcome patcher_apply(const WireStubs *stubs, const MappedModule *file);
