#include "race/interval.h"

#include <math.h>

#include "analysis/diff/noise.h"

#define MOST_EXACT 50 /* beyond so many values, the sum of ranks is as good as normal */
#define TOLERANCE 1e-8

unsigned interval_least_count(double risk)
{
    return (unsigned)ceil(1 - log2(risk));
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

void values_sort(GArray *values)
{
    g_array_sort(values, ascending);
}

double values_quantile(const GArray *sorted, double share)
{
    double place = share * (sorted->len - 1);
    double below = g_array_index(sorted, double, (unsigned)place);
    double above = g_array_index(sorted, double, (unsigned)ceil(place));
    return below + (above - below) * (place - floor(place));
}

static double pairs_among(unsigned count)
{
    return count * (count + 1.0) / 2;
}

/* How many of the pairs' means the interval leaves out at each end. */
static double pairs_left_out(unsigned count, double risk)
{
    double pairs = pairs_among(count);
    if (count > MOST_EXACT)
        return floor(pairs / 2 - normal_score(risk) * sqrt(pairs * (2.0 * count + 1) / 12) - 0.5);
    double ways[MOST_EXACT * (MOST_EXACT + 1) / 2 + 1] = {1}; /* to get each sum of ranks */
    for (unsigned rank = 1; rank <= count; rank++)
        for (unsigned sum = (unsigned)pairs_among(rank); sum >= rank; sum--)
            ways[sum] += ways[sum - rank];
    unsigned sum = 0;
    for (double tail = ways[0]; tail + ways[sum + 1] <= risk / 2 * exp2(count);)
        tail += ways[++sum];
    return sum;
}

static double pairs_up_to(const double *sorted, unsigned count, double mean)
{
    double pairs = 0;
    for (unsigned first = 0, end = count; first < end; first++) {
        while (end > first && sorted[first] + sorted[end - 1] > 2 * mean)
            end--;
        pairs += end - first;
    }
    return pairs;
}

/* The `rank`th least, from 1, of the means of all pairs, which are too many to list. */
static double mean_of_pair(const GArray *values, double rank)
{
    const double *sorted = (const double *)values->data;
    double low = sorted[0], high = sorted[values->len - 1];
    while (high - low > TOLERANCE) {
        double middle = (low + high) / 2;
        *(pairs_up_to(sorted, values->len, middle) >= rank ? &high : &low) = middle;
    }
    return high;
}

Interval interval_of(GArray *values, double risk)
{
    unsigned count = values->len;
    if (count < 2)
        return (Interval){count ? g_array_index(values, double, 0) : NAN, NAN, NAN, NAN};
    values_sort(values);
    double pairs = pairs_among(count), middle = (pairs + 1) / 2;
    double left_out = pairs_left_out(count, risk);
    return (Interval){
        .centre = (mean_of_pair(values, floor(middle)) + mean_of_pair(values, ceil(middle))) / 2,
        .low = mean_of_pair(values, left_out + 1),
        .high = mean_of_pair(values, pairs - left_out),
        .confidence = 1 - fmax(risk, exp2(1.0 - count)),
    };
}
