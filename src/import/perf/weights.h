/* What samples weigh. CPU time comes from a clock event where there is one, and is else estimated
 * from another. Every event that is no clock becomes a counter. */
#pragma once

#include "import/perf/fields.h"
#include "record/profile.h"

typedef struct Weights Weights;

/* Once the header has all its events. */
Weights *weights_new(const PerfHeader *header);
void weights_free(Weights *weights);

/* The one that gives CPU time; NULL if none can. */
const FileEvent *weights_time_event(const Weights *weights);

/* An estimate needs the rate of its event, which is learnt from the first samples, in any order. */
void weights_study(Weights *weights, const PerfFields *sample);
bool weights_have_learnt(const Weights *weights);

typedef struct {
    int64_t cpu_ns;
    const StoreCounterSample *counts; /* with only `count` and `counter_id` */
    size_t count_count;
} Weighed;

/* The result is valid until the next call. Fails if a sum would be past all reason. */
bool weights_weigh(Weights *weights, const PerfFields *sample, Weighed *out);

/* Puts in the counters, the grade, and warnings of what was estimated or left out. */
void weights_describe(const Weights *weights, Profile *profile);
