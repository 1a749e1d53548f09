/* The samples of all counters, by the function or the line that they fell in. */
#pragma once

#include "analysis/hardware/event.h"

typedef struct {
    ResultFrame place; /* without file and line, if it is a function */
    int64_t cpu_ns;
    Weight by_counter[]; /* by id */
} Spot;

typedef enum {
    SPOTS_BY_FUNCTION,
    SPOTS_BY_LINE,
} SpotGrain;

/* Of the Spots that have a sample which the filters keep. NULL if the result is damaged. */
GPtrArray *spots_new(const Selection *selection, SpotGrain grain, GError **error);

/* Nothing for a NULL event. */
Weight spot_weight(const Result *result, const Spot *spot, const Event *event);
int64_t spots_sum(const Result *result, const GPtrArray *spots, const Event *event);

/* Greatest first: by an event, or for NULL by CPU time. */
void spots_sort(const Result *result, GPtrArray *spots, const Event *event);

/* NAN unless both events are whole, and have enough samples there to be believed. */
double spot_ratio(const Result *result, const Spot *spot, const Event *event, const Event *divisor);

/* How far chance may have moved that ratio: half of its 95% confidence interval. */
double spot_ratio_error(const Result *result, const Spot *spot, const Event *event,
                        const Event *divisor);

/* The events that -a hardware samples by default. Each may be NULL, or not sampled. */
typedef struct {
    const Event *cycles, *instructions, *cache_misses, *branch_misses;
} UsualEvents;

UsualEvents usual_events(const GArray *events);
