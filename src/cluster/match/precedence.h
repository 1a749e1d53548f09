/* What is known of two clocks, from events on one that must have come before events on the other.
 * Times are rough ones, which differ from the true by an offset and a slope for each clock. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* No clock runs faster than another by more than this. */
#define STEEPEST_SLOPE 1e-3

typedef struct Precedence {
    unsigned from; /* the clock of the earlier events */
    unsigned to;
    struct Precedence *back; /* the other way round, or NULL */
    GArray *points;
    unsigned kept; /* when last thinned out */
} Precedence;

Precedence *precedence_new(unsigned from, unsigned to);
void precedence_free(Precedence *precedence);

/* Its memory does not grow with their number. */
void precedence_add(Precedence *precedence, double earlier_ns, double later_ns);
void precedence_thin_out(Precedence *precedence);

/* The most by which the offset of `from` can exceed that of `to`. */
double precedence_bound(const Precedence *precedence, double from_slope, double to_slope);

/* By how much the slope of `to` exceeds that of `from`. */
typedef struct {
    double least;
    double likeliest;
    double most;
} Slopes;
Slopes precedence_slopes(const Precedence *precedence);
