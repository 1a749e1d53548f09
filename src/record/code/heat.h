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
} Routine;

typedef struct {
    const Routine *routine; /* lives as long as the Heat */
    /* From 0 to 1, or 0 if the samples are too few to tell. */
    double own_share;   /* of CPU time or of a counter, whichever is the greatest */
    double total_share; /* of CPU time, with what it calls */
} Warmth;

typedef struct Heat Heat;

/* `namer` must outlive it, and be of the same thread. */
Heat *heat_new(Namer *namer);
void heat_free(Heat *heat);

/* News must come in order, and none be left out. */
void heat_add(Heat *heat, const HeatNews *news);

/* The Warmth of each routine that has `least_samples`, and has not been settled. */
GArray *heat_survey(const Heat *heat, unsigned least_samples);
void heat_settle(Heat *heat, const Routine *routine);
