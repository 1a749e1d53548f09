/* An event is all the counters of one name: one, or one for each kind of core. */
#pragma once

#include "store/reader.h"

/* What a run counted, whether it is in a result or has just ended. */
typedef struct {
    const StoreCounter *counters;
    size_t counter_count;
    int64_t elapsed_ns;
    int64_t cpu_ns;              /* STORE_UNKNOWN if it is not known */
    const char *pipeline_models; /* as in StoreRun */
} Counts;

/* It points into the result. */
Counts counts_of_result(const Result *result);

typedef struct {
    const char *name;    /* NULL if there is no such counter */
    const char *problem; /* the first that any of them has */
    int64_t count;       /* STORE_UNKNOWN if none of them counted */
    int64_t lost_samples;
    double counted_share; /* of the time in which it could have been counted; NAN if unknown */
    bool is_estimate;     /* it took turns with other events, and was scaled up */
    bool is_sampled;
    bool is_precise;
    bool sees_kernel;
} Event;

Event counts_event(const Counts *counts, const char *name);
Event result_event(const Result *result, const char *name);

/* Of Events, in the order of their first counters. */
GArray *counts_events(const Counts *counts);

/* By counter id, whether it is the event's; the caller frees the array. Fails, with the reason and
 * the way out, unless the event was sampled. */
bool *event_counters(const Result *result, const char *name, GError **error);
