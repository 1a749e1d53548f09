/* Turns a thread's changes of state into StoreSpans, at a bounded rate. Times are the result's.
 *
 * A stretch in one state gets a span of its own if it is long, or if the thread has made few spans
 * of late. Other stretches gather in a span that keeps only the time of each state. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "store/rows.h"

/* What the lanes of one recording share. It starts zeroed. */
typedef struct {
    uint64_t batch;
    int64_t active, active_before; /* lanes that changed state in this batch, and in the last */
    int64_t switch_cost_ns; /* CPU time that a switch takes, outside the times of its records */
} LaneCrowd;

typedef struct {
    StoreState state;
    int64_t since_ns;
    StoreSpan gathered; /* it ends at `since_ns`, and may be empty */
    int64_t paid_until_ns;
    uint64_t counted_batches; /* it is among the active of the last of these */
} Lane;

Lane lane_new(uint32_t thread_id, StoreState state, int64_t start_ns);

/* These append to `spans`. STORE_STATE_UNKNOWN ends the lane, once it is flushed. */
void lane_enter(Lane *lane, LaneCrowd *crowd, StoreState state, int64_t time_ns, GArray *spans);
/* Gives up all that came before the present state. */
void lane_flush(Lane *lane, GArray *spans);

void lane_crowd_end_batch(LaneCrowd *crowd);
