/* Finds for each clock the line that turns its rough times into true ones, time + offset + slope *
 * time, such that no effect comes before its cause. Clock 0 is true. */
#pragma once

#include "cluster/match/precedence.h"

typedef struct {
    double offset_ns;
    double slope;    /* in whole parts per billion */
    double error_ns; /* of the offset; INFINITY unless it is bounded on both sides */
    double slope_error;
} Line;

/* Chooses an offset between two bounds, which may be infinite; it need not keep within them.
 * Of the other `lines`, those with an offset of NAN have yet to be chosen. */
typedef double OffsetChooser(unsigned clock, double least_ns, double most_ns, const Line *lines,
                             void *context);

/* `precedences` have been thinned out, and `lines` come with guessed slopes. Returns how far some
 * of them are still violated, or 0. */
double fit_lines(const GPtrArray *precedences, Line *lines, unsigned count, OffsetChooser *choose,
                 void *context);
