#include "timing/harness/figures.h"

#include <math.h>

#include "timing/harness/statistics.h"

/* By this factor over the median, a mean is more than interrupts explain. */
#define UNEVEN_MEAN 1.25

enum {
    /* A single call that takes fewer ticks or clock readings than this is timed coarsely. */
    FINE_TICKS = 100,
    FINE_READINGS = 20,
    /* With under one run in this many undisturbed, those are likely to be the code's quick cases.
     */
    RAREST_UNDISTURBED = 10,
};

/* Which of a subject's runs count, and what is taken off them. */
typedef struct {
    const Run *runs;
    size_t count;
    double *scratch;
    uint64_t calls;
    size_t fates[FATES];
    uint32_t exception; /* 0, DWELL_TIMING_BLOCKS or DWELL_TIMING_PREEMPTED */
    double overhead_ns;
} Selection;

static double lesser(double a, double b)
{
    return a < b ? a : b;
}

static double greater(double a, double b)
{
    return a > b ? a : b;
}

static uint32_t exception_for(const size_t fates[FATES], size_t count)
{
    if (2 * fates[BLOCKED] > count)
        return DWELL_TIMING_BLOCKS;
    size_t clean = fates[UNDISTURBED], interrupted = fates[PREEMPTED] + fates[MIGRATED];
    bool too_few = clean < FEWEST_FOR_INTERVAL || clean * RAREST_UNDISTURBED < count;
    return too_few && interrupted >= clean ? DWELL_TIMING_PREEMPTED : 0;
}

static Selection select_runs(const Series *series, int subject)
{
    Selection chosen = {series->runs[subject], series->rounds, series->scratch,
                        series->calls[subject]};
    size_t blanks = 0;
    for (const Run *run = chosen.runs; run < chosen.runs + chosen.count; run++) {
        chosen.fates[run->timed.fate]++;
        if (run->blank.fate == UNDISTURBED)
            chosen.scratch[blanks++] = run->blank.ns;
    }
    chosen.overhead_ns = blanks > 0 ? median_of(chosen.scratch, blanks) : 0;
    chosen.exception = exception_for(chosen.fates, chosen.count);
    return chosen;
}

static bool is_kept(const Selection *chosen, Fate fate)
{
    if (chosen->exception == DWELL_TIMING_BLOCKS)
        return fate == BLOCKED || fate == UNDISTURBED;
    return chosen->exception == DWELL_TIMING_PREEMPTED ? fate != BLOCKED : fate == UNDISTURBED;
}

static size_t thrown_out(const Selection *chosen, Fate fate)
{
    return is_kept(chosen, fate) ? 0 : chosen->fates[fate];
}

static double call_ns(const Selection *chosen, const Run *run)
{
    double ns = lap_lost_its_cpu(&run->timed) ? run->timed.cpu_ns - run->blank.cpu_ns
                                              : run->timed.ns - chosen->overhead_ns;
    return greater(ns, 0) / chosen->calls;
}

/* NaN for a run that is thrown out. */
static double kept_call_ns(const Selection *chosen, size_t round)
{
    const Run *run = &chosen->runs[round];
    return is_kept(chosen, run->timed.fate) ? call_ns(chosen, run) : NAN;
}

static double call_count(const Selection *chosen, int event)
{
    size_t counted = 0;
    for (const Run *run = chosen->runs; run < chosen->runs + chosen->count; run++) {
        double count = run->timed.counts[event] - run->blank.counts[event];
        if (is_kept(chosen, run->timed.fate) && !isnan(count))
            chosen->scratch[counted++] = greater(count, 0) / chosen->calls;
    }
    return median_of(chosen->scratch, counted);
}

static void fill_times(dwell_timing *timing, const Selection *chosen, uint32_t k)
{
    double *times = chosen->scratch;
    size_t kept = 0;
    for (size_t round = 0; round < chosen->count; round++) {
        times[kept] = kept_call_ns(chosen, round);
        kept += !isnan(times[kept]);
    }
    if (kept == 0)
        return;
    Estimate median = median_with_interval(times, kept);
    timing->runs = kept;
    timing->median_ns = median.value;
    timing->median_low_ns = median.low;
    timing->median_high_ns = median.high;
    timing->best_ns = times[0];
    if (kept >= k)
        timing->best_spread = times[k - 1] == times[0] ? 0 : times[k - 1] / times[0] - 1;
}

/* A run with a slow call is the likeliest to be preempted, so here those count, by their CPU time.
 */
static void fill_mean(dwell_timing *timing, const Selection *chosen)
{
    size_t count = 0;
    for (const Run *run = chosen->runs; run < chosen->runs + chosen->count; run++)
        if (is_kept(chosen, run->timed.fate) || lap_lost_its_cpu(&run->timed))
            chosen->scratch[count++] = call_ns(chosen, run);
    timing->mean_ns = mean_of(chosen->scratch, count);
    /* Code that blocks waits for a CPU too, which is uneven through no fault of its own. */
    if (chosen->exception != DWELL_TIMING_BLOCKS &&
        recurring_mean_of(chosen->scratch, count) > UNEVEN_MEAN * timing->median_ns)
        timing->flags |= DWELL_TIMING_UNEVEN;
}

static dwell_timing timing_of(const Selection *chosen, const dwell_bench_options *settings)
{
    dwell_timing timing = figures_unknown().timings[FIRST];
    fill_times(&timing, chosen, settings->k);
    timing.overhead_ns = chosen->overhead_ns;
    timing.calls_per_run = chosen->calls;
    timing.blocked_runs = thrown_out(chosen, BLOCKED);
    timing.preempted_runs = thrown_out(chosen, PREEMPTED);
    timing.migrated_runs = thrown_out(chosen, MIGRATED);
    timing.cycles = call_count(chosen, PMU_CYCLES);
    timing.instructions = call_count(chosen, PMU_INSTRUCTIONS);
    timing.branch_misses = call_count(chosen, PMU_BRANCH_MISSES);
    timing.cache_misses = call_count(chosen, PMU_CACHE_MISSES);
    timing.flags = chosen->exception;
    fill_mean(&timing, chosen);
    if (!(timing.best_spread <= settings->tolerance))
        timing.flags |= DWELL_TIMING_UNSETTLED;
    if (timing.runs < FEWEST_FOR_INTERVAL)
        timing.flags |= DWELL_TIMING_FEW_RUNS;
    return timing;
}

/* Where a loop lies in memory may double its one cycle, or add a fraction to a slower one. */
static double slowest_empty_ns(double loop_ns)
{
    return loop_ns + greater(lesser(1.3 * loop_ns, 0.5), 0.3 * loop_ns);
}

/* The processor runs the loop beside the code, not after it. So its instructions add to the code's,
 * while its time only hides code that is quicker still. */
static void allow_for_loop(dwell_timing *timing, const dwell_timing *loop, double least_ns)
{
    if (timing->instructions >= 0 && loop->instructions >= 0)
        timing->instructions = greater(timing->instructions - loop->instructions, 0);
    bool has_rare_work = timing->flags & DWELL_TIMING_UNEVEN && timing->mean_ns > 2 * least_ns;
    if (!(timing->median_ns <= least_ns) || has_rare_work)
        return;
    timing->flags &= ~(DWELL_TIMING_UNSETTLED | DWELL_TIMING_UNEVEN);
    timing->flags |= DWELL_TIMING_EMPTY;
    timing->best_ns = timing->best_spread = timing->mean_ns = 0;
    timing->median_ns = timing->median_low_ns = 0;
    timing->median_high_ns = least_ns;
}

static uint32_t verdict_on(Estimate ratio, double tolerance)
{
    double margin = 1 + tolerance;
    if (ratio.low > margin)
        return DWELL_VERDICT_SLOWER;
    if (ratio.high < 1 / margin)
        return DWELL_VERDICT_FASTER;
    bool same = ratio.low >= 1 / margin && ratio.high <= margin;
    return same ? DWELL_VERDICT_SAME : DWELL_VERDICT_UNDECIDED;
}

/* Round by round, so that the machine's changes of speed cancel. */
static dwell_ratio ratio_of(const Selection *first, const Selection *second, double tolerance)
{
    size_t pairs = 0;
    for (size_t round = 0; round < first->count; round++) {
        double ratio = kept_call_ns(second, round) / kept_call_ns(first, round);
        if (!isnan(ratio))
            first->scratch[pairs++] = ratio;
    }
    Estimate ratio = median_with_interval(first->scratch, pairs);
    return (dwell_ratio){sizeof(dwell_ratio), verdict_on(ratio, tolerance), ratio.value, ratio.low,
                         ratio.high};
}

/* Code that is quicker in most runs may be slower in all. */
static bool means_agree(const Figures *figures, double tolerance)
{
    double ratio = figures->timings[SECOND].mean_ns / figures->timings[FIRST].mean_ns;
    return verdict_on((Estimate){ratio, ratio, ratio}, tolerance) == figures->ratio.verdict;
}

Figures figures_unknown(void)
{
    dwell_timing timing = {sizeof timing, DWELL_TIMING_UNSETTLED | DWELL_TIMING_FEW_RUNS};
    timing.best_ns = timing.best_spread = timing.mean_ns = timing.overhead_ns = NAN;
    timing.median_ns = timing.median_low_ns = timing.median_high_ns = NAN;
    timing.best_ticks = timing.median_ticks = NAN;
    timing.cycles = timing.instructions = timing.branch_misses = timing.cache_misses = NAN;
    dwell_ratio ratio = {sizeof ratio, DWELL_VERDICT_UNDECIDED, NAN, NAN, NAN};
    return (Figures){{timing, timing}, ratio, NAN};
}

Figures figures_of(const Series *series, const dwell_bench_options *settings)
{
    Figures figures = figures_unknown();
    dwell_timing loop = figures.timings[FIRST];
    if (series->runs[EMPTY_LOOP]) {
        Selection chosen = select_runs(series, EMPTY_LOOP);
        loop = timing_of(&chosen, settings);
        figures.least_ns = slowest_empty_ns(loop.median_ns);
    }

    Selection chosen[2];
    uint32_t flags = 0;
    int last = series->runs[SECOND] ? SECOND : FIRST;
    for (int subject = FIRST; subject <= last; subject++) {
        dwell_timing *timing = &figures.timings[subject];
        chosen[subject] = select_runs(series, subject);
        *timing = timing_of(&chosen[subject], settings);
        allow_for_loop(timing, &loop, figures.least_ns);
        timing->best_ticks = timing->best_ns / series->tick_ns;
        timing->median_ticks = timing->median_ns / series->tick_ns;
        double fine_ns = greater(FINE_TICKS * series->tick_ns, FINE_READINGS * timing->overhead_ns);
        if (!series->runs[EMPTY_LOOP] && timing->median_ns < fine_ns)
            timing->flags = (timing->flags & ~DWELL_TIMING_UNEVEN) | DWELL_TIMING_COARSE;
        flags |= timing->flags;
    }
    if (last == SECOND && !(flags & DWELL_TIMING_EMPTY))
        figures.ratio = ratio_of(&chosen[FIRST], &chosen[SECOND], settings->tolerance);
    if (flags & DWELL_TIMING_UNEVEN && !means_agree(&figures, settings->tolerance))
        figures.ratio.verdict = DWELL_VERDICT_UNDECIDED;
    return figures;
}
