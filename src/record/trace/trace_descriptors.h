/* What the followed processes' descriptors stand for. A tracepoint gives only the number, and /proc
 * is asked a few milliseconds later, when that may be closed or even in use again. */
#pragma once

#include "record/account/tasks.h"
#include "wire/waits.h"

typedef struct {
    WaitKind kind; /* WAIT_OTHER for an eventfd and the like, or if it was gone */
    uint64_t inode;
    char *name; /* NULL if it was gone */
    /* Only once all events up to this time have been seen is `is_mistaken` final. */
    int64_t looked_up_ns;
    bool is_mistaken;
} Descriptor;

typedef struct TraceDescriptors TraceDescriptors;

TraceDescriptors *trace_descriptors_new(void);
void trace_descriptors_free(TraceDescriptors *table);

/* Never NULL. Valid until the table's next use, unless a reference is taken. */
Descriptor *trace_descriptors_find(TraceDescriptors *table, const Thread *thread, uint32_t fd);

Descriptor *descriptor_ref(Descriptor *descriptor);
void descriptor_unref(Descriptor *descriptor);

void trace_descriptors_close(TraceDescriptors *table, const Thread *thread, uint32_t first,
                             uint32_t last, int64_t time_ns);
