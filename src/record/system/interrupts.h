/* Interrupts, told apart from the tasks that they interrupt. Each source is a thread of the process
 * [interrupts].
 *
 * The sampling timer is itself an interrupt, and never fires inside another. So hard interrupts are
 * timed by tracepoints, and have no stacks. Soft ones are sampled, and known by their frames. */
#pragma once

#include "record/kernel/kernel_source.h"

typedef struct Interrupts Interrupts;

/* Before anything is followed. It warns of what it cannot see. */
Interrupts *interrupts_new(KernelSource *kernel);
void interrupts_free(Interrupts *interrupts);

bool interrupts_sees_hard(const Interrupts *interrupts);
bool interrupts_sees_soft(const Interrupts *interrupts);

typedef enum {
    INTERRUPT_NO_EDGE,
    INTERRUPT_ENTRY,
    INTERRUPT_EXIT,
} InterruptEdge;

/* What a probe's samples mark. For an entry, interrupts_name gives the source's name. */
InterruptEdge interrupts_edge(const Probe *probe);
void interrupts_name(const Probe *probe, const PerfRecord *entry, char name[TASK_NAME_SIZE]);

void interrupts_add_hard(Interrupts *interrupts, const char *name, int64_t time_ns, int64_t cpu_ns);

/* Takes a sample that has its weight and kernel frames, if those are a soft interrupt's. */
bool interrupts_take_soft(Interrupts *interrupts, const Sample *sample);

/* Puts all time so far into the batch. */
void interrupts_settle(Interrupts *interrupts, int64_t now_ns);
