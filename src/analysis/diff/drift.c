#include "analysis/diff/drift.h"

#include <math.h>

#include "analysis/diff/noise.h"

/* A part is at least this share of the program, and each has one vote. */
#define PARTS 24
#define LEAST_PART_NS 30e6

/* All of these are of the logarithm of a ratio of times. */
#define USUAL_DRIFT 0.1
#define WIDEST_DRIFT 3.0
#define DRIFT_STEP 0.002
#define PART_SPREAD 0.03
#define LIKELY_CHANGE 0.09

/* A part this many squared errors away has changed, and pulls the drift no further. */
#define OUTLIER_COST 12
/* Few samples cannot put a part so far away, and its change would be shared out among all parts as
 * drift. So one part may count as changed once it is off by LIKELY_CHANGE, and by this many. */
#define LEAST_OUTLIER_COST 3

/* The logarithm of a part's ratio between two runs or sides. */
typedef struct {
    double value;
    double variance;
} Ratio;

static double pooled_self_amount(const DiffTree *tree, const Runs *runs, uint32_t node)
{
    const Amount *self = amounts_at(&tree->amounts, SELF, node);
    return (amounts_mean(self, runs, BEFORE) + amounts_mean(self, runs, AFTER)) / 2;
}

/* Cuts the program's self time into parts that are large enough to measure: a large stack, the
 * rest of a large function, or several small functions. */
static Amounts cut_into_parts(const DiffTree *tree, const Runs *runs, const Matching *matching,
                              double least_amount)
{
    uint32_t functions = matching->functions->len;
    g_autofree double *rest_amount = g_new0(double, functions);
    for (uint32_t node = 1; node < tree->count; node++) {
        double value = pooled_self_amount(tree, runs, node);
        rest_amount[tree->nodes[node].function] += value < least_amount ? value : 0;
    }
    g_autofree uint32_t *part_of = g_new0(uint32_t, functions);
    uint32_t count = 1, shared = 0;
    double shared_amount = 0;
    for (uint32_t function = 1; function < functions; function++) {
        if (rest_amount[function] >= least_amount) {
            part_of[function] = count++;
            continue;
        }
        if (shared_amount >= least_amount) {
            shared = count++;
            shared_amount = 0;
        }
        part_of[function] = shared;
        shared_amount += rest_amount[function];
    }
    Amounts parts = amounts_new(count + PARTS + 1, runs->count);
    for (uint32_t node = 1; node < tree->count; node++) {
        uint32_t function = tree->nodes[node].function;
        if (matching_function(matching, function)->is_stand_in)
            continue;
        uint32_t part =
            pooled_self_amount(tree, runs, node) >= least_amount ? count++ : part_of[function];
        amounts_add(amounts_at(&parts, SELF, part), amounts_at(&tree->amounts, SELF, node),
                    runs->count);
    }
    return parts;
}

/* Some adjacent runs. */
typedef struct {
    unsigned first, count;
} Group;

static Amount scaled_mean(const Amount *by_run, Group group, const double *scales)
{
    Amount mean = {0};
    for (unsigned run = group.first; run < group.first + group.count; run++) {
        double weight = scales[run] / group.count;
        mean.value += by_run[run].value * weight;
        mean.variance += by_run[run].variance * weight * weight;
    }
    return mean;
}

static GArray *ratios_between(const Amounts *parts, Group from, Group to, const double *scales)
{
    GArray *ratios = g_array_new(false, false, sizeof(Ratio));
    for (uint32_t part = 0; part < parts->count; part++) {
        Amount a = scaled_mean(amounts_at(parts, SELF, part), from, scales);
        Amount b = scaled_mean(amounts_at(parts, SELF, part), to, scales);
        if (a.value <= 0 || b.value <= 0)
            continue;
        Ratio ratio = {log(b.value / a.value),
                       a.variance / (a.value * a.value) + b.variance / (b.value * b.value)};
        g_array_append_val(ratios, ratio);
    }
    return ratios;
}

static double misfit(Ratio ratio, double drift)
{
    return pow(ratio.value - drift, 2) / (ratio.variance + PART_SPREAD * PART_SPREAD);
}

static double cost_of(const GArray *ratios, double drift)
{
    double cost = log1p(pow(drift / USUAL_DRIFT, 2)), worst = 0;
    double if_changed = LEAST_OUTLIER_COST; /* one for all, or small parts would take the blame */
    for (unsigned i = 0; i < ratios->len; i++) {
        Ratio ratio = g_array_index(ratios, Ratio, i);
        double own = fmin(misfit(ratio, drift), OUTLIER_COST);
        cost += own;
        worst = fmax(worst, own);
        if_changed = fmax(if_changed, misfit(ratio, ratio.value + LIKELY_CHANGE));
    }
    return cost - fmax(worst - if_changed, 0);
}

/* The drift that leaves the fewest parts changed; among equals, the least. */
static double likeliest_drift(const GArray *ratios)
{
    double best = 0, least_cost = INFINITY;
    for (long step = -lround(WIDEST_DRIFT / DRIFT_STEP); step * DRIFT_STEP < WIDEST_DRIFT; step++) {
        double drift = step * DRIFT_STEP, cost = cost_of(ratios, drift);
        best = cost < least_cost ? drift : best;
        least_cost = fmin(cost, least_cost);
    }
    return best;
}

/* Sets the scales that make a side's runs alike, and leave their geometric mean as it is. */
static void align_side(const Amounts *parts, Group side, double *scales)
{
    double mean = 0;
    for (unsigned run = side.first + 1; run < side.first + side.count; run++) {
        g_autoptr(GArray) ratios =
            ratios_between(parts, (Group){side.first, run - side.first}, (Group){run, 1}, scales);
        double drift = likeliest_drift(ratios);
        scales[run] = exp(-drift);
        mean += drift / side.count;
    }
    for (unsigned run = side.first; run < side.first + side.count; run++)
        scales[run] *= exp(mean);
}

/* Judges the runs' speeds as if they were whole times. */
static bool is_beyond_noise(const Drift *drift, const Runs *runs)
{
    g_autofree Amount *times = g_new0(Amount, runs->count);
    for (unsigned run = 0; run < runs->count; run++)
        times[run].value = drift->whole / drift->scales[run];
    return noise_judge_whole(runs, times).certainty == CERTAINTY_SURE;
}

static double spread_within_sides(const Amount *whole, const Runs *runs)
{
    double means[] = {amounts_mean(whole, runs, BEFORE), amounts_mean(whole, runs, AFTER)};
    double squares = 0;
    for (unsigned run = 0; run < runs->count; run++)
        if (whole[run].value > 0)
            squares += pow(whole[run].value / means[runs->list[run].side] - 1, 2);
    return sqrt(2 * squares / MAX(runs_repeats(runs), 1));
}

static void remove_nothing(Drift *drift, const Runs *runs)
{
    drift->is_removed = false;
    for (unsigned run = 0; run < runs->count; run++)
        drift->scales[run] = 1;
}

Drift *drift_new(const DiffTree *tree, const Runs *runs, const Matching *matching)
{
    const Amount *whole = amounts_at(&tree->amounts, TOTAL, 0);
    Drift *drift = g_new(Drift, 1);
    *drift = (Drift){
        .scales = g_new0(double, runs->count),
        .factor = 1,
        .spread = spread_within_sides(whole, runs),
        .whole = (amounts_mean(whole, runs, BEFORE) + amounts_mean(whole, runs, AFTER)) / 2,
    };
    remove_nothing(drift, runs);
    if (runs->measure != MEASURE_CPU || drift->whole == 0)
        return drift;

    g_auto(Amounts) parts =
        cut_into_parts(tree, runs, matching, fmax(drift->whole / PARTS, LEAST_PART_NS));
    Group before = {0, runs->on_side[BEFORE]}, after = {before.count, runs->on_side[AFTER]};
    align_side(&parts, before, drift->scales);
    align_side(&parts, after, drift->scales);
    g_autoptr(GArray) ratios = ratios_between(&parts, before, after, drift->scales);
    drift->factor = exp(likeliest_drift(ratios));
    for (unsigned run = after.first; run < runs->count; run++)
        drift->scales[run] /= drift->factor;
    drift->is_removed = true;
    if (is_beyond_noise(drift, runs))
        remove_nothing(drift, runs);
    return drift;
}

void drift_free(Drift *drift)
{
    if (drift)
        g_free(drift->scales);
    g_free(drift);
}
