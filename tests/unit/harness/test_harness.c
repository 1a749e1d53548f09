/* The harness's figures, from runs that are made up. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "timing/harness/figures.h"
#include "timing/harness/statistics.h"

enum {
    ROUNDS = 240,
    CALLS = 10,
    OVERHEAD_NS = 40,
    CPU_CLOCK_NS = 300
};

static Run runs[SUBJECTS][ROUNDS];

static double uniform(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (double)(state >> 11) / (1ULL << 53);
}

/* A run that is disturbed loses a millisecond. */
static Run run_of(double call_ns, Fate fate)
{
    double ns = CALLS * call_ns;
    return (Run){
        .blank = {UNDISTURBED, OVERHEAD_NS, CPU_CLOCK_NS},
        .timed = {fate, OVERHEAD_NS + ns + (fate == UNDISTURBED ? 0 : 1e6), CPU_CLOCK_NS + ns},
    };
}

static void fill(int subject, double call_ns, Fate fate)
{
    for (int round = 0; round < ROUNDS; round++)
        runs[subject][round] = run_of(call_ns, fate);
}

static Figures figures(void)
{
    static double scratch[ROUNDS];
    fill(EMPTY_LOOP, 0.3, UNDISTURBED);
    Series series = {{runs[0], runs[1], runs[2]}, {CALLS, CALLS, CALLS}, ROUNDS, 0.5, scratch};
    return figures_of(&series, &(dwell_bench_options){.k = 3, .tolerance = 0.01});
}

static void disturbed_runs_and_overhead_are_left_out(void **unused)
{
    (void)unused;
    for (int round = 0; round < ROUNDS; round++)
        runs[FIRST][round] = run_of(round % FATES == UNDISTURBED ? 100 : 7, round % FATES);
    dwell_timing timing = figures().timings[FIRST];
    assert_int_equal(timing.flags, 0);
    assert_true(timing.best_ns == 100 && timing.median_ticks == 200);
    assert_true(timing.mean_ns == (100 + 7 + 7) / 3.0);
    assert_true(timing.runs == 60 && timing.blocked_runs == 60);
    assert_true(timing.preempted_runs == 60 && timing.migrated_runs == 60);
}

static void runs_that_are_all_disturbed_are_kept(void **unused)
{
    (void)unused;
    fill(FIRST, 100, PREEMPTED);
    fill(SECOND, 100, BLOCKED);
    Figures both = figures();
    assert_int_equal(both.timings[FIRST].flags, DWELL_TIMING_PREEMPTED);
    assert_int_equal(both.timings[SECOND].flags, DWELL_TIMING_BLOCKS);
    assert_true(both.timings[FIRST].median_ns == 100);
    assert_true(both.timings[SECOND].median_ns == 100 + 1e6 / CALLS);
}

static void the_k_fastest_must_agree(void **unused)
{
    (void)unused;
    fill(FIRST, 200, UNDISTURBED);
    runs[FIRST][5] = runs[FIRST][50] = run_of(100, UNDISTURBED);
    runs[FIRST][99] = run_of(101.1, UNDISTURBED);
    assert_int_equal(figures().timings[FIRST].flags, DWELL_TIMING_UNSETTLED);
    runs[FIRST][99] = run_of(100.9, UNDISTURBED);
    dwell_timing timing = figures().timings[FIRST];
    assert_true(timing.flags == 0 && timing.best_ns == 100 && timing.median_ns == 200);
}

static void slow_runs_count_if_they_recur(void **unused)
{
    (void)unused;
    fill(FIRST, 200, UNDISTURBED);
    fill(SECOND, 100, UNDISTURBED);
    runs[SECOND][7] = run_of(1e5, UNDISTURBED);
    Figures both = figures();
    assert_true(both.timings[SECOND].flags == 0 && both.ratio.verdict == DWELL_VERDICT_FASTER);

    for (int round = 7; round < ROUNDS; round += 20)
        runs[SECOND][round] = run_of(1100, PREEMPTED);
    both = figures();
    assert_int_equal(both.timings[SECOND].flags, DWELL_TIMING_UNEVEN);
    assert_true(both.timings[SECOND].mean_ns == 150 && both.ratio.verdict == DWELL_VERDICT_FASTER);

    fill(FIRST, 120, UNDISTURBED);
    assert_int_equal(figures().ratio.verdict, DWELL_VERDICT_UNDECIDED);
}

/* On a machine that slows to half its speed meanwhile. */
static uint32_t verdict(double ratio, double noise)
{
    for (int round = 0; round < ROUNDS; round++) {
        double ns = 100 + 100.0 * round / ROUNDS;
        runs[FIRST][round] = run_of(ns * (1 + noise * uniform()), UNDISTURBED);
        runs[SECOND][round] = run_of(ratio * ns * (1 + noise * uniform()), UNDISTURBED);
    }
    return figures().ratio.verdict;
}

static void verdicts(void **unused)
{
    (void)unused;
    assert_int_equal(verdict(1.02, 0.01), DWELL_VERDICT_SLOWER);
    assert_int_equal(verdict(0.98, 0.01), DWELL_VERDICT_FASTER);
    assert_int_equal(verdict(1.005, 0.01), DWELL_VERDICT_SAME);
    assert_int_equal(verdict(1, 1), DWELL_VERDICT_UNDECIDED);
}

/* Of 1,000 series about 0, whose values come in spells of equal ones. */
static int intervals_that_hold(size_t count, size_t spell)
{
    int held = 0;
    for (int trial = 0; trial < 1000; trial++) {
        double values[ROUNDS];
        for (size_t i = 0; i < count; i++)
            values[i] = i % spell == 0 ? uniform() - 0.5 : values[i - 1];
        Estimate median = median_with_interval(values, count);
        held += median.low <= 0 && median.high >= 0;
    }
    return held;
}

static void the_interval_holds_the_median(void **unused)
{
    (void)unused;
    assert_int_equal(intervals_that_hold(FEWEST_FOR_INTERVAL - 1, 1), 0);
    assert_in_range(intervals_that_hold(FEWEST_FOR_INTERVAL, 1), 945, 985);
    assert_in_range(intervals_that_hold(9, 1), 945, 985);
    assert_in_range(intervals_that_hold(ROUNDS, 1), 945, 985);
    assert_in_range(intervals_that_hold(ROUNDS, 10), 945, 985);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(disturbed_runs_and_overhead_are_left_out),
        cmocka_unit_test(runs_that_are_all_disturbed_are_kept),
        cmocka_unit_test(the_k_fastest_must_agree),
        cmocka_unit_test(slow_runs_count_if_they_recur),
        cmocka_unit_test(verdicts),
        cmocka_unit_test(the_interval_holds_the_median),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
