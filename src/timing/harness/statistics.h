/* Order statistics of a series of measurements. They assume no shape of distribution. */
#pragma once

#include <stddef.h>

/* The fewest values that give a 95% interval. */
enum {
    FEWEST_FOR_INTERVAL = 6
};

typedef struct {
    double value, low, high;
} Estimate;

/* Both sort `values`, and give NaN where there are too few. */
double median_of(double *values, size_t count);

/* `values` are in the order in which they were measured. */
Estimate median_with_interval(double *values, size_t count);

double mean_of(const double *values, size_t count);

/* The mean of a usual stretch of the series: it has what recurs, but no lone stall. */
double recurring_mean_of(const double *values, size_t count);
