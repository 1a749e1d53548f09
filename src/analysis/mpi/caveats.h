/* What to know before trusting the figures of an MPI job. Each appends to `warnings`. */
#pragma once

#include "analysis/selection.h"

/* Whether the result has ranks. If not, it says why. */
bool mpi_require(const Result *result, GPtrArray *warnings);

/* About all figures: ranks that ended early, and several jobs in one result. */
void mpi_warn(const Selection *selection, GPtrArray *warnings);

/* About figures that come of single calls: how many of those were not kept. */
void mpi_warn_of_trace(const Selection *selection, GPtrArray *warnings);

/* About waits: the same, and how well messages could be matched and clocks aligned. */
void mpi_warn_of_waits(const Selection *selection, GPtrArray *warnings);

/* About ranks' times, to which some filters apply only roughly, or not at all. */
void mpi_warn_of_filters(const Selection *selection, GPtrArray *warnings);
