/* The steps that work out a routine's facts, in their order. */
#pragma once

#include "analysis/code/flow.h"

/* Gives the routine its loops, and each instruction the one that it is in. */
void nest_find_loops(CodeRoutine *routine, const Flow *flow);

/* Gives each instruction its access, and each loop what it carries from turn to turn.
 * `members` has, by loop, the instructions that are in no loop within it, in order of execution. */
void access_trace(CodeRoutine *routine, GArray *const *members);

/* Gives each loop its size, its width, and its place in the source. */
void nest_describe_loops(CodeRoutine *routine, GArray *const *members);

/* Gives each instruction its class and its skid. `samples` are the whole run's, by instruction. */
void blame_assign(CodeRoutine *routine, const Flow *flow, const int64_t *samples);
