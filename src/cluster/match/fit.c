/* Slopes come first, along the best-known pairs of clocks. Each precedence then limits a difference
 * of two offsets, and shortest paths give every offset's exact range. */
#include "cluster/match/fit.h"

#include <math.h>

/* What rounding to whole nanoseconds may take from a lag, once there are slopes. */
#define ROUNDING_NS 4
#define SLACK_STEP 1.5
/* Quartz is better than this, however little the events say. */
#define LARGEST_SLOPE_ERROR 2e-4

typedef struct {
    const GPtrArray *precedences;
    unsigned count;
    double *bounds_ns; /* by precedence; whole numbers, so that sums are exact */
    double slack_ns;   /* is added to each */
} System;

typedef enum {
    DOWNWARDS,
    UPWARDS,
} Direction;

/* Moves offsets one way, as little as will satisfy every bound. False if nothing will. */
static bool settle(const System *system, double *offsets_ns, Direction direction)
{
    for (unsigned pass = 0; pass < system->count; pass++) {
        bool has_moved = false;
        for (unsigned i = 0; i < system->precedences->len; i++) {
            const Precedence *precedence = system->precedences->pdata[i];
            double *from_ns = &offsets_ns[precedence->from], *to_ns = &offsets_ns[precedence->to];
            double bound_ns = system->bounds_ns[i] + system->slack_ns;
            if (*from_ns <= *to_ns + bound_ns)
                continue;
            if (direction == DOWNWARDS)
                *from_ns = *to_ns + bound_ns;
            else
                *to_ns = *from_ns - bound_ns;
            has_moved = true;
        }
        if (!has_moved)
            return true;
    }
    return false;
}

static void set_bounds(System *system, const Line *lines)
{
    for (unsigned i = 0; i < system->precedences->len; i++) {
        const Precedence *precedence = system->precedences->pdata[i];
        double from = lines[precedence->from].slope, to = lines[precedence->to].slope;
        system->bounds_ns[i] = floor(precedence_bound(precedence, from, to)) -
                               (from != 0 || to != 0 ? ROUNDING_NS : 0);
    }
}

/* Sets the slack. A no costs a pass for each clock, and a yes only a few. */
static bool holds_with(System *system, double slack_ns)
{
    g_autofree double *offsets_ns = g_new0(double, system->count);
    system->slack_ns = slack_ns;
    return settle(system, offsets_ns, DOWNWARDS);
}

/* Sets about the least slack that lets all bounds hold, coming down from one that surely does. */
static double set_least_slack(System *system)
{
    if (holds_with(system, 0))
        return 0;
    double slack_ns = 0;
    for (unsigned i = 0; i < system->precedences->len; i++)
        slack_ns = fmax(slack_ns, -system->bounds_ns[i]);
    while (slack_ns > ROUNDING_NS && holds_with(system, floor(slack_ns / SLACK_STEP)))
        slack_ns = system->slack_ns;
    return system->slack_ns = slack_ns;
}

static double width_of(Slopes slopes)
{
    return slopes.most - slopes.least;
}

/* Takes `other` for a clock if it is known better. */
static bool improve(Slopes *known, Slopes base, Slopes step, double sign)
{
    Slopes other = {base.least + (sign > 0 ? step.least : -step.most),
                    base.likeliest + sign * step.likeliest,
                    base.most + (sign > 0 ? step.most : -step.least)};
    bool is_better = width_of(other) < width_of(*known) - 1e-12;
    if (is_better)
        *known = other;
    return is_better;
}

/* Each clock's, by the chain of pairs that leaves the least doubt. */
static Slopes *find_slopes(const System *system)
{
    const GPtrArray *precedences = system->precedences;
    g_autofree Slopes *steps = g_new(Slopes, precedences->len);
    for (unsigned i = 0; i < precedences->len; i++)
        steps[i] = precedence_slopes(precedences->pdata[i]);
    Slopes *slopes = g_new(Slopes, system->count);
    for (unsigned clock = 0; clock < system->count; clock++)
        slopes[clock] = (Slopes){-INFINITY, 0, INFINITY};

    for (unsigned root = 0; root < system->count; root++) {
        if (isfinite(slopes[root].most))
            continue;
        slopes[root] = root == 0 ? (Slopes){0} : (Slopes){-STEEPEST_SLOPE, 0, STEEPEST_SLOPE};
        for (bool has_changed = true; has_changed;) {
            has_changed = false;
            for (unsigned i = 0; i < precedences->len; i++) {
                const Precedence *precedence = precedences->pdata[i];
                Slopes *from = &slopes[precedence->from], *to = &slopes[precedence->to];
                has_changed |= improve(to, *from, steps[i], 1) || improve(from, *to, steps[i], -1);
            }
        }
    }
    return slopes;
}

/* The guessed slopes stay, unless the events cannot be explained with them. */
static void fit_slopes(System *system, Line *lines)
{
    g_autofree Slopes *slopes = find_slopes(system);
    g_autofree Line *sloped = g_new0(Line, system->count);
    for (unsigned clock = 0; clock < system->count; clock++) {
        double slope = CLAMP(slopes[clock].likeliest, -STEEPEST_SLOPE, STEEPEST_SLOPE);
        sloped[clock].slope = round(slope * 1e9) / 1e9;
        lines[clock] = (Line){NAN, lines[clock].slope};
    }
    set_bounds(system, sloped);
    double sloped_slack_ns = set_least_slack(system);
    set_bounds(system, lines);
    bool are_belied = !holds_with(system, 2 * sloped_slack_ns);
    for (unsigned clock = 0; clock < system->count; clock++) {
        double slope = lines[clock].slope = (are_belied ? sloped : lines)[clock].slope;
        double error = fmax(slopes[clock].most - slope, slope - slopes[clock].least);
        lines[clock].slope_error = fmin(error, LARGEST_SLOPE_ERROR);
    }
    set_bounds(system, lines);
    set_least_slack(system);
}

/* Clocks that nothing ties to clock 0 from both sides are still fitted to one another: the first of
 * them is pinned where it is thought to be. */
static void choose_offsets(const System *system, Line *lines, double *least_ns, double *most_ns,
                           OffsetChooser *choose, void *context)
{
    for (unsigned pinned = 0; pinned < system->count; pinned++) {
        if (!isnan(lines[pinned].offset_ns))
            continue;
        double pin_ns =
            pinned ? round(choose(pinned, least_ns[pinned], most_ns[pinned], lines, context)) : 0;
        least_ns[pinned] = most_ns[pinned] = CLAMP(pin_ns, least_ns[pinned], most_ns[pinned]);
        settle(system, least_ns, UPWARDS);
        settle(system, most_ns, DOWNWARDS);
        for (unsigned clock = pinned; clock < system->count; clock++) {
            double least = least_ns[clock], most = most_ns[clock];
            if (!isnan(lines[clock].offset_ns) || isinf(most - least))
                continue;
            double offset_ns = round(choose(clock, least, most, lines, context));
            lines[clock].offset_ns = offset_ns = CLAMP(offset_ns, least, most);
            lines[clock].error_ns = pinned ? INFINITY : fmax(most - offset_ns, offset_ns - least);
        }
    }
}

double fit_lines(const GPtrArray *precedences, Line *lines, unsigned count, OffsetChooser *choose,
                 void *context)
{
    g_autofree double *bounds_ns = g_new(double, precedences->len);
    System system = {precedences, count, bounds_ns, 0};
    fit_slopes(&system, lines);

    g_autofree double *low_ns = g_new0(double, count);
    g_autofree double *high_ns = g_new0(double, count);
    for (unsigned clock = 0; clock < count; clock++)
        low_ns[clock] = -(high_ns[clock] = INFINITY);
    choose_offsets(&system, lines, low_ns, high_ns, choose, context);

    /* Each choice is possible, but not all together. Midway between two solutions is another. */
    for (unsigned clock = 0; clock < count; clock++)
        low_ns[clock] = high_ns[clock] = lines[clock].offset_ns;
    settle(&system, low_ns, DOWNWARDS);
    settle(&system, high_ns, UPWARDS);
    for (unsigned clock = 0; clock < count; clock++) {
        double offset_ns = floor((low_ns[clock] + high_ns[clock]) / 2);
        if (clock > 0)
            lines[clock].error_ns += fabs(offset_ns - lines[clock].offset_ns) + system.slack_ns;
        lines[clock].offset_ns = offset_ns;
    }
    return system.slack_ns;
}
