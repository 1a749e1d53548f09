/* The centre of values that scatter evenly about it, with a confidence interval: Hodges and
 * Lehmann's estimate, and Wilcoxon's signed ranks. No distribution is assumed. */
#pragma once

#include <glib.h>

typedef struct {
    double centre, low, high; /* NAN where there are too few values for them */
    double confidence;
} Interval;

/* The fewest values that give an interval which misses with the chance `risk`. */
unsigned interval_least_count(double risk);

/* From an array of doubles, which it sorts. Fewer than that give their range, and its lower
 * confidence. */
Interval interval_of(GArray *values, double risk);

void values_sort(GArray *values);

/* Of sorted doubles, of which there is at least one: 0.5 gives the median. */
double values_quantile(const GArray *sorted, double share);
