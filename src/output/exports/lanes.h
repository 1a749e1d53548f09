/* Puts each thread's samples and waits on the time axis, where nothing may overlap. */
#pragma once

#include "analysis/selection.h"
#include "analysis/waits/thread_spans.h"

/* Never empty, and within the selection's range. */
typedef struct {
    int64_t start_ns;
    int64_t end_ns;
    uint32_t stack_id;
    const StoreWait *wait; /* NULL for CPU time */
} Stretch;

typedef struct {
    const ThreadSpan *spans; /* whole; they may reach beyond the range */
    unsigned span_count;
    GArray *waits;  /* Stretches in time order, as is the next */
    GArray *stacks; /* what the measure weighs */
} Lane;

typedef struct Lanes Lanes;

/* NULL if the result is damaged. */
Lanes *lanes_read(const Selection *selection, GError **error);
void lanes_free(Lanes *lanes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lanes, lanes_free)

/* Valid until the next call. */
const Lane *lanes_lay_out(Lanes *lanes, uint32_t thread_id);
