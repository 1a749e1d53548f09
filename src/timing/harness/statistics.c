#include "timing/harness/statistics.h"

#include <math.h>
#include <stdlib.h>

enum {
    MAX_BLOCKS = 12
};

static int ascending(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

double median_of(double *values, size_t count)
{
    if (count == 0)
        return NAN;
    qsort(values, count, sizeof *values, ascending);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

double mean_of(const double *values, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum / count;
}

double recurring_mean_of(const double *values, size_t count)
{
    size_t blocks = count < MAX_BLOCKS ? count : MAX_BLOCKS;
    double means[MAX_BLOCKS];
    for (size_t block = 0; block < blocks; block++) {
        size_t start = count * block / blocks, end = count * (block + 1) / blocks;
        means[block] = mean_of(values + start, end - start);
    }
    return median_of(means, blocks);
}

/* How many values may be left off each end, with the true median between the rest 95% of the time.
 * The number of values below it is that of heads in `count` tosses. */
static size_t spare_values(size_t count)
{
    double exactly = 1.0 / (1U << count), at_most = exactly;
    for (size_t heads = 1;; heads++) {
        exactly = exactly * (count - heads + 1) / heads;
        at_most += exactly;
        if (at_most > 0.025)
            return heads - 1;
    }
}

/* A machine has slow spells, so neighbouring runs are alike, and thousands of them would give far
 * too narrow an interval. The medians of long blocks are nearer to being independent. */
Estimate median_with_interval(double *values, size_t count)
{
    if (count < FEWEST_FOR_INTERVAL)
        return (Estimate){median_of(values, count), NAN, NAN};
    size_t blocks = count < MAX_BLOCKS ? count : MAX_BLOCKS;
    double medians[MAX_BLOCKS];
    for (size_t block = 0; block < blocks; block++) {
        size_t start = count * block / blocks, end = count * (block + 1) / blocks;
        medians[block] = median_of(values + start, end - start);
    }
    qsort(medians, blocks, sizeof *medians, ascending);
    size_t spare = spare_values(blocks);
    double low = medians[spare], high = medians[blocks - 1 - spare];
    double median = median_of(values, count);
    return (Estimate){median, low < median ? low : median, high > median ? high : median};
}
