/* Turns a counter's overflows into stacks, each weighted by the events that it stands for. */
#pragma once

#include "record/hardware/counter.h"
#include "record/kernel/kernel_source.h"

typedef struct EventSamplers EventSamplers;

/* Makes each Counter that can do so take samples; together, about two in each `period_ns`. */
EventSamplers *event_samplers_new(KernelSource *kernel, GPtrArray *counters, int64_t period_ns);
void event_samplers_free(EventSamplers *samplers);

/* A CounterOpened. */
bool event_samplers_connect(void *samplers, const Counter *counter, const PerfTarget *target,
                            const OpenEvent *event);

/* After each drain. */
void event_samplers_pace(EventSamplers *samplers, int64_t now_ns);
