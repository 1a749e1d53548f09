/* Ranks leave a barrier or its like at about the same time, however they came. That proves nothing
 * of their clocks, but is the best guess where a node is always early, or always late. */
#pragma once

#include "cluster/match/fit.h"

/* When the first member on one clock left, and the first on an earlier clock. */
typedef struct {
    unsigned other_clock;
    double other_ns;
    double own_ns;
} Parting;

/* Those of one clock: a bounded number, from all through the run. */
typedef struct Partings Partings;

Partings *partings_new(void);
void partings_free(Partings *partings);
void partings_add(Partings *partings, Parting parting);

/* Given the slopes of the earlier clocks. 0 unless they show a slope clearly. */
double partings_slope(const Partings *partings, const Line *lines);

/* Given its own slope, and the lines that have been chosen. NAN if they are too few. */
double partings_offset(const Partings *partings, double slope, const Line *lines);
