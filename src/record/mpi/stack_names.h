/* The names of stacks, for glances. The thread that writes the result passes on all that it
 * stores, so the one that drains need never read debug data. Any thread may call these. */
#pragma once

#include "record/mpi/glance.h"
#include "record/namer.h"

StackNames *stack_names_new(void);
StackNames *stack_names_ref(StackNames *names);
void stack_names_unref(StackNames *names);

/* Each batch, in order; and names for its locations, as often as better ones are found. */
void stack_names_take_batch(StackNames *names, const Batch *batch);
void stack_names_take_names(StackNames *names, const Names *found);

/* Innermost first; none if it has yet to be named. They belong to `glance`. */
const GlanceFrame *stack_names_frames(StackNames *names, uint32_t stack_id, Glance *glance,
                                      size_t *count);

/* The stack of a thread's latest sample outside MPI; 0 if that is over a second old. */
uint32_t stack_names_latest_work(StackNames *names, uint32_t thread_id);

/* Whether it is MPI itself, one of its bindings, or Dwell's wrappers. */
bool module_is_of_mpi(const Module *module);
