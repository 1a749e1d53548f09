/* Collects what the parts tell of their clocks. All times are rough ones, by the parts' `clock`. */
#pragma once

#include "cluster/match/precedence.h"
#include "cluster/merge/part.h"

/* The first member on one clock left a barrier or its like, and so did the first on an earlier. */
typedef struct {
    unsigned other_clock;
    double other_ns;
    double own_ns;
} Parting;

typedef struct {
    GPtrArray *precedences; /* thinned out */
    GPtrArray *partings;    /* for each clock, an array with some of them */
} Evidence;

/* `clock_of` gives each part's clock, below `clocks`. That number itself stands for the front
 * end's. NULL if a part is damaged. */
Evidence *evidence_collect(const MergePart *parts, size_t count, const unsigned *clock_of,
                           unsigned clocks, GError **error);
void evidence_free(Evidence *evidence);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Evidence, evidence_free)
