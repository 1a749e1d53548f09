/* Which routines are hot, as a recording goes on. It keeps nothing for each sample. */
#pragma once

#include "record/namer.h"

/* The rows of a batch that bear on that, which outlive the batch. */
typedef struct {
    GArray *locations;
    GArray *stacks;
    GArray *samples;
    GArray *counter_samples;
    bool is_last;
} HeatNews;

HeatNews heat_news_of(const Batch *batch);
void heat_news_clear(HeatNews *news);

typedef struct {
    NewLocation sampled; /* some place in it */
    Span code;
    StoreFrame function; /* named early, since its file may be overwritten later */
} Routine;

typedef struct {
    double share; /* from 0 to 1 */
    int64_t samples;
} Evidence;

typedef struct {
    const Routine *routine; /* lives as long as the Heat */
    Evidence own;           /* by CPU time or by a counter, whichever gives the greatest share */
    Evidence total;         /* by CPU time, with what it calls */
} Warmth;

typedef struct Heat Heat;

/* `namer` must outlive it, and be of the same thread. */
Heat *heat_new(Namer *namer);
void heat_free(Heat *heat);

/* News must come in order, and none be left out. */
void heat_add(Heat *heat, const HeatNews *news);

/* The Warmth of each routine that has not been settled. One sample is no evidence. */
GArray *heat_survey(const Heat *heat);
void heat_settle(Heat *heat, const Routine *routine);
