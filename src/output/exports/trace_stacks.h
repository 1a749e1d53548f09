/* A thread's stacks as nested slices: a call lasts for as long as one stretch follows another. */
#pragma once

#include "output/exports/lanes.h"
#include "output/exports/trace_events.h"

typedef struct TraceStacks TraceStacks;

TraceStacks *trace_stacks_new(const Selection *selection);
void trace_stacks_free(TraceStacks *stacks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TraceStacks, trace_stacks_free)

void trace_stacks_write(const TraceStacks *stacks, Trace *trace, uint32_t thread_id,
                        const GArray *stretches);

/* "main > run > audit", cut like the slices. The caller frees it. NULL for stack 0. */
char *trace_stacks_describe(const TraceStacks *stacks, uint32_t stack_id);
