/* Each pair of events is a point: its time, and the lag between the two. Whatever the slopes, the
 * tightest pair is on the lower convex hull of those points, so only that is kept. */
#include "cluster/match/precedence.h"

#include <math.h>

#define SPARE_POINTS 64
#define SEARCH_ROUNDS 40

typedef struct {
    double time_ns;
    double lag_ns;
} Point;

Precedence *precedence_new(unsigned from, unsigned to)
{
    Precedence precedence = {from, to, NULL, g_array_new(false, false, sizeof(Point)), 0};
    return g_memdup2(&precedence, sizeof precedence);
}

void precedence_free(Precedence *precedence)
{
    g_array_unref(precedence->points);
    g_free(precedence);
}

static int by_time_and_lag(const void *left, const void *right)
{
    const Point *a = left, *b = right;
    if (a->time_ns != b->time_ns)
        return a->time_ns < b->time_ns ? -1 : 1;
    return (a->lag_ns > b->lag_ns) - (a->lag_ns < b->lag_ns);
}

static bool is_below_line(Point point, Point before, Point after)
{
    return (point.lag_ns - before.lag_ns) * (after.time_ns - before.time_ns) <
           (after.lag_ns - before.lag_ns) * (point.time_ns - before.time_ns);
}

void precedence_thin_out(Precedence *precedence)
{
    g_array_sort(precedence->points, by_time_and_lag);
    Point *points = (Point *)precedence->points->data;
    unsigned kept = 0;
    for (unsigned i = 0; i < precedence->points->len; i++) {
        while (kept >= 2 && !is_below_line(points[kept - 1], points[kept - 2], points[i]))
            kept--;
        points[kept++] = points[i];
    }
    g_array_set_size(precedence->points, precedence->kept = kept);
}

void precedence_add(Precedence *precedence, double earlier_ns, double later_ns)
{
    g_array_append_val(precedence->points, ((Point){earlier_ns, later_ns - earlier_ns}));
    if (precedence->points->len > 2 * precedence->kept + SPARE_POINTS)
        precedence_thin_out(precedence);
}

double precedence_bound(const Precedence *precedence, double from_slope, double to_slope)
{
    double least_ns = INFINITY;
    for (unsigned i = 0; i < precedence->points->len; i++) {
        Point point = g_array_index(precedence->points, Point, i);
        double bound_ns = point.lag_ns * (1 + to_slope) + point.time_ns * (to_slope - from_slope);
        least_ns = MIN(least_ns, bound_ns);
    }
    return least_ns;
}

/* How wide the range of offsets is at this slope; it is concave. With events one way only, the line
 * that comes closest to them midway stands in for the other end. */
static double room(const Precedence *precedence, double slope)
{
    const Point *points = (const Point *)precedence->points->data;
    double midway_ns = (points[0].time_ns + points[precedence->points->len - 1].time_ns) / 2;
    return precedence_bound(precedence, 0, slope) +
           (precedence->back ? precedence_bound(precedence->back, slope, 0) : -slope * midway_ns);
}

static double roomiest_slope(const Precedence *precedence)
{
    double low = -STEEPEST_SLOPE, high = STEEPEST_SLOPE;
    for (int round = 0; round < SEARCH_ROUNDS; round++) {
        double third = (high - low) / 3;
        if (room(precedence, low + third) < room(precedence, high - third))
            low += third;
        else
            high -= third;
    }
    return (low + high) / 2;
}

/* How far from `inside` towards `outside` there is any room. */
static double last_slope(const Precedence *precedence, double inside, double outside)
{
    if (room(precedence, outside) >= 0)
        return outside;
    for (int round = 0; round < SEARCH_ROUNDS; round++) {
        double middle = (inside + outside) / 2;
        *(room(precedence, middle) >= 0 ? &inside : &outside) = middle;
    }
    return inside;
}

Slopes precedence_slopes(const Precedence *precedence)
{
    double best = roomiest_slope(precedence);
    Slopes slopes = {-STEEPEST_SLOPE, best, STEEPEST_SLOPE};
    if (precedence->back) {
        slopes.least = last_slope(precedence, best, -STEEPEST_SLOPE);
        slopes.most = last_slope(precedence, best, STEEPEST_SLOPE);
    }
    /* Events that leave the slope open would choose the steepest. */
    if (fabs(best) > 0.99 * STEEPEST_SLOPE)
        slopes.likeliest = CLAMP(0, slopes.least, slopes.most);
    return slopes;
}
