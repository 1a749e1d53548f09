/* A further kind of kernel event to record in every followed thread, such as a tracepoint. */
#pragma once

#include "record/account/tasks.h"
#include "record/kernel/perf_rings.h"

typedef struct KernelRecords KernelRecords;
typedef struct Probe Probe;

/* Embed it at the start of a structure, for more state. */
struct Probe {
    /* From perf_event_describe, with the probe's own type, config, period and sample_type bits. If
     * that has PERF_SAMPLE_STACK_USER, sample_stack_user is the most of the stack that is wanted.
     */
    struct perf_event_attr description;
    const char *filter; /* for a tracepoint, or NULL */

    /* `body` is what follows the sample's PerfStamp. */
    void (*take)(Probe *self, KernelRecords *records, Thread *thread, const PerfRecord *record,
                 Cursor body);
    void (*free)(Probe *self);
    void (*throttled)(Probe *self); /* the kernel has paused its samples; may be NULL */
};
