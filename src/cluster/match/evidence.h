/* Collects what the parts tell of their clocks. All times are rough ones, by the parts' `clock`. */
#pragma once

#include "cluster/match/partings.h"
#include "cluster/merge/part.h"

typedef struct {
    GPtrArray *precedences; /* thinned out */
    GPtrArray *partings;    /* by clock */
} Evidence;

/* `clock_of` gives each part's clock, below `clocks`. That number itself stands for the front
 * end's. NULL if a part is damaged. */
Evidence *evidence_collect(const MergePart *parts, size_t count, const unsigned *clock_of,
                           unsigned clocks, GError **error);
void evidence_free(Evidence *evidence);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Evidence, evidence_free)
