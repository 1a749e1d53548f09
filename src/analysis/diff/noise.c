#include "analysis/diff/noise.h"

#include <math.h>

#include "analysis/heap/sites.h"
#include "analysis/timeless.h"

/* The chance of any false mark among all comparisons. */
#define SURE_RISK 0.01
#define MAYBE_RISK 0.05

/* What is assumed of run-to-run noise weighs as much as so many repeated runs. */
#define ASSUMED_REPEATS 2

/* Standard deviations of the relative difference between two runs. */
#define LEAST_SPREAD 0.02
#define WAIT_LEAST_SPREAD 0.1
#define ERRATIC_SPREAD 0.3
/* On a shared machine, one function's time can double while the others' stand still. Nothing in a
 * single pair of runs tells that from a regression. */
#define UNMEASURED_SPREAD 0.33
#define UNMEASURED_WHOLE_SPREAD 0.25
/* With repeats, a function is assumed to vary as the whole does, within these bounds. */
#define STEADIEST_SPREAD 0.04
#define LOOSEST_SPREAD 0.15
#define WHOLE_SPREAD 0.06
#define STEADY_WHOLE_SPREAD 0.005
/* On a machine that drifts, some code feels it more than other code. */
#define SPREAD_PER_DRIFT 0.3

/* Of any time in any run, in samples: even no sample at all does not prove no time. */
#define LEAST_ERROR 2
#define WAIT_GRAIN_NS 1e6
#define MOST_LEVERAGE 3

double normal_score(double risk)
{
    double low = 0, high = 10;
    while (high - low > 1e-6) {
        double middle = (low + high) / 2;
        *(erfc(middle / M_SQRT2) > risk ? &low : &high) = middle;
    }
    return high;
}

/* The score of the same chance under Student's t, by Wallace's bound, which errs on the high side.
 */
static double student_score(double score, double degrees)
{
    return sqrt(degrees * expm1(score * score / (degrees - 0.5)));
}

/* The weight of one of the heap's samples, in the run that has the heaviest; 0 if all are exact. */
static double heap_grain(const Runs *runs)
{
    double grain = 0;
    for (const Run *run = runs->list; run < runs->list + runs->count; run++) {
        HeapSum kept = heap_sum_kept(run->selection);
        grain =
            fmax(grain, kept.variances[runs->measure] / (double)heap_amount(&kept, runs->measure));
    }
    return grain;
}

Noise noise_new(const Runs *runs, const Drift *drift, unsigned comparisons)
{
    Weight kept = runs_kept(runs, BEFORE);
    weight_add(&kept, runs_kept(runs, AFTER));
    bool is_sampled = (runs->measure == MEASURE_CPU || measure_is_event(runs->measure)) &&
                      kept.samples > 0 && runs_count_samples(runs);
    double grain = measure_is_heap(runs->measure)    ? heap_grain(runs)
                   : measure_is_event(runs->measure) ? 1
                                                     : WAIT_GRAIN_NS;
    return (Noise){
        .runs = runs,
        .drift = drift,
        .is_steady = runs_count_steady_event(runs),
        .whole = (double)kept.amount / runs->count,
        .grain = is_sampled ? (double)kept.amount / (double)kept.samples : grain,
        .least = NOISE_LEAST_SHARE * (double)kept.amount / runs->count,
        .sure_score = normal_score(SURE_RISK / MAX(comparisons, 1)),
        .maybe_score = normal_score(MAYBE_RISK / MAX(comparisons, 1)),
    };
}

/* Of one side's runs. */
typedef struct {
    double mean;
    double sampling_variance;
    double seen_variance; /* NAN for a single run */
} Moments;

static Moments moments_of(const Noise *noise, const Amount *by_run, Side side)
{
    unsigned first = runs_first(noise->runs, side) - noise->runs->list;
    unsigned count = noise->runs->on_side[side];
    Moments moments = {.sampling_variance = pow(LEAST_ERROR * noise->grain, 2)};
    double squares = 0;
    for (unsigned i = 0; i < count; i++) {
        double scale = noise->drift ? noise->drift->scales[first + i] : 1;
        double value = by_run[first + i].value * scale, step = value - moments.mean;
        moments.mean += step / (i + 1);
        squares += step * (value - moments.mean);
        moments.sampling_variance += by_run[first + i].variance * scale * scale / count;
    }
    if (noise->runs->measure == MEASURE_WALL) /* Any part of it may rest on samples. */
        moments.sampling_variance += moments.mean * noise->grain;
    moments.seen_variance = count > 1 ? squares / (count - 1) : NAN;
    return moments;
}

/* The drift is estimated from the rest of the program, whose errors are opposite to this part's. */
static double leverage(const Noise *noise, double value)
{
    if (!noise->drift || !noise->drift->is_removed)
        return 1;
    return 1 / fmax(1 - value / noise->drift->whole, 1.0 / MOST_LEVERAGE);
}

/* `least_spread` counts as sampling noise does; `spread` is assumed until runs show better. */
static Estimate judge(const Noise *noise, const Amount *by_run, double least_spread, double spread)
{
    const Runs *runs = noise->runs;
    Moments sides[] = {moments_of(noise, by_run, BEFORE), moments_of(noise, by_run, AFTER)};
    double size = (sides[BEFORE].mean + sides[AFTER].mean) / 2;
    double sampling = 0, seen = 0, assumed = 0; /* variances of the difference */
    for (Side side = BEFORE; side < SIDES; side++) {
        double count = runs->on_side[side];
        sampling += (sides[side].sampling_variance * pow(leverage(noise, size), 2) +
                     pow(least_spread * size, 2) / 2) /
                    count;
        seen += sides[count > 1 ? side : SIDES - 1 - side].seen_variance / count;
        assumed += pow(spread * size, 2) / 2 / count;
    }
    double repeats = runs_repeats(runs), degrees = repeats + ASSUMED_REPEATS;
    seen = repeats > 0 ? seen : 0;
    double excess = (repeats * fmax(seen - sampling, 0) + ASSUMED_REPEATS * assumed) / degrees;
    double variance = sampling + excess, score = noise->sure_score;
    if (repeats > 0 && excess > 0) /* Only the excess is uncertain: Satterthwaite's rule. */
        score = student_score(score, degrees * pow(variance / excess, 2));

    double least_amount = noise->least;
    Estimate estimate = {
        .value = {amounts_mean(by_run, runs, BEFORE), amounts_mean(by_run, runs, AFTER)},
        .change = sides[AFTER].mean - sides[BEFORE].mean,
        .base = sides[BEFORE].mean,
        .margin = fmax(score * sqrt(variance), least_amount),
        .error = sqrt(fmax(sampling, seen)),
    };
    estimate.hint = CLAMP(noise->maybe_score * estimate.error, least_amount, estimate.margin);
    /* What stood still while all else drifted may only be less sensitive to the machine. */
    bool moved_itself = (estimate.value[AFTER] - estimate.value[BEFORE]) / estimate.change > 0.5;
    if (fabs(estimate.change) > estimate.margin)
        estimate.certainty = moved_itself ? CERTAINTY_SURE : CERTAINTY_MAYBE;
    else if (fabs(estimate.change) > estimate.hint && (moved_itself || repeats > 0))
        estimate.certainty = CERTAINTY_MAYBE;
    return estimate;
}

Estimate noise_judge(const Noise *noise, const Amount *by_run, bool is_erratic)
{
    const Drift *drift = noise->drift;
    if (measure_is_heap(noise->runs->measure)) /* No machine makes a count vary. */
        return judge(noise, by_run, 0, 0);
    if (noise->is_steady)
        return judge(noise, by_run, LEAST_SPREAD, 0);
    Measure measure = noise->runs->measure;
    double least = measure != MEASURE_CPU && measure_is_time(measure) ? WAIT_LEAST_SPREAD
                   : is_erratic                                       ? ERRATIC_SPREAD
                                                                      : LEAST_SPREAD;
    if (drift->is_removed)
        least = hypot(least, SPREAD_PER_DRIFT * log(drift->factor));
    if (runs_repeats(noise->runs) > 0)
        return judge(noise, by_run, least, CLAMP(drift->spread, STEADIEST_SPREAD, LOOSEST_SPREAD));
    return is_erratic ? judge(noise, by_run, 2 * UNMEASURED_SPREAD, 0)
                      : judge(noise, by_run, least, UNMEASURED_SPREAD);
}

Estimate noise_judge_whole(const Runs *runs, const Amount *by_run)
{
    Noise noise = noise_new(runs, NULL, 1);
    double spread = runs_repeats(runs) > 0 ? WHOLE_SPREAD : UNMEASURED_WHOLE_SPREAD;
    if (measure_is_heap(runs->measure))
        spread = noise.least = 0;
    spread = noise.is_steady ? STEADY_WHOLE_SPREAD : spread;
    Estimate whole = judge(&noise, by_run, 0, spread);
    whole.certainty = whole.certainty == CERTAINTY_SURE ? CERTAINTY_SURE : CERTAINTY_NONE;
    whole.hint = whole.margin;
    return whole;
}

Noise noise_of_elapsed(const Runs *runs, unsigned comparisons)
{
    Noise noise = noise_new(runs, NULL, comparisons);
    noise.grain = noise.least = 0;
    /* Without repeats, one interrupt would make a change of a short region. */
    for (unsigned i = 0; i < runs->count && runs_repeats(runs) == 0; i++)
        noise.least += NOISE_LEAST_SHARE * (double)runs->list[i].result->run.elapsed_ns / SIDES;
    return noise;
}

Estimate noise_judge_elapsed(const Noise *noise, const Amount *by_run)
{
    return runs_repeats(noise->runs) > 0
               ? judge(noise, by_run, LEAST_SPREAD, WHOLE_SPREAD)
               : judge(noise, by_run, WAIT_LEAST_SPREAD, UNMEASURED_SPREAD);
}

double estimate_change(const Estimate *estimate)
{
    return estimate->change == 0 ? 0 : estimate->change / estimate->base;
}

double estimate_noise(const Estimate *estimate)
{
    return (estimate->certainty == CERTAINTY_SURE ? estimate->margin : estimate->hint) /
           estimate->base;
}
