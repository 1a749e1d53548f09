/* What `dwell clocks` makes of clocks whose faults are known. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <sched.h>
#include <string.h>
#include <time.h>

#include "clocks/survey.h"

enum {
    RECOMMENDED = 11,
    REASON = 12,
    SKEW_TICKS = 1000000000,
};

static struct {
    double rate;
    uint64_t step_ns;
    uint64_t start_ns;
} made;

static uint64_t raw_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static uint64_t read_made(dwell_clock which G_GNUC_UNUSED)
{
    return (uint64_t)((double)(raw_ns() - made.start_ns) * made.rate) / made.step_ns * made.step_ns;
}

static ClockFigures measure_made(double rate, uint64_t step_ns)
{
    made.rate = rate;
    made.step_ns = step_ns;
    made.start_ns = raw_ns();
    return clock_figures_measure(read_made, DWELL_CLOCK_MONOTONIC);
}

static void steps_are_found_below_and_above_the_cost_of_a_reading(void **state G_GNUC_UNUSED)
{
    /* Time is stretched, so that the real clock's own steps do not show. */
    assert_int_equal(measure_made(0.1, 5).resolution_ns, 5);
    assert_int_equal(measure_made(1, 1000).resolution_ns, 1000);
    ClockFigures coarse = measure_made(1, 1000000);
    assert_int_equal(coarse.resolution_ns, 1000000);
    assert_true(isnan(coarse.drift_ppm));
    assert_in_range(clock_figures_shortest_ns(&coarse), 100000000, 101000000);
}

static void drift_is_found_within_its_margin(void **state G_GNUC_UNUSED)
{
    const double drifts_ppm[] = {0, 2000, -30000};
    for (size_t i = 0; i < G_N_ELEMENTS(drifts_ppm); i++) {
        ClockFigures figures = measure_made(1 + drifts_ppm[i] / 1e6, 1);
        assert_true(figures.drift_margin_ppm < 1000);
        assert_true(fabs(figures.drift_ppm - drifts_ppm[i]) <= figures.drift_margin_ppm);
        assert_int_equal(isnan(clock_figures_shortest_ns(&figures)) != 0, drifts_ppm[i] < 0);
    }
}

static void a_clock_that_stands_still_times_nothing(void **state G_GNUC_UNUSED)
{
    ClockFigures figures = measure_made(0, 1);
    assert_true(isnan(figures.resolution_ns) && isnan(clock_figures_shortest_ns(&figures)));
}

static int first_cpu;
static int64_t others_ahead;

static uint64_t read_skewed(dwell_clock which)
{
    return dwell_clock_ticks(which) + (uint64_t)(sched_getcpu() == first_cpu ? 0 : others_ahead);
}

static void skew_lies_between_its_bounds(void **state G_GNUC_UNUSED)
{
    cpu_set_t allowed;
    assert_int_equal(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    if (CPU_COUNT(&allowed) < 2 || !dwell_cycles_synchronized()) {
        print_message("needs two CPUs with one counter\n");
        skip();
    }
    while (!CPU_ISSET(first_cpu, &allowed))
        first_cpu++;
    for (others_ahead = -SKEW_TICKS; others_ahead <= SKEW_TICKS; others_ahead += SKEW_TICKS) {
        CounterSkew skew = counter_skew_measure(read_skewed);
        assert_int_equal(skew.cpus, CPU_COUNT(&allowed));
        assert_in_range(ABS(others_ahead), skew.least_ticks, skew.most_ticks);
        assert_true(skew.least_ticks >= ABS(others_ahead) / 2);
    }
}

static ClockSurvey sound_survey(void)
{
    ClockSurvey survey = {.invariant = true, .synchronized = true, .skew = {2, 0, 100}};
    for (dwell_clock which = 0; clock_exists(which); which++)
        survey.figures[which] = (ClockFigures){.tick_ns = 1, .resolution_ns = 1, .cost_ns = 30};
    survey.figures[DWELL_CLOCK_CYCLES].cost_ns = 9;
    return survey;
}

static void assert_advice(ClockSurvey survey, dwell_clock clock, const char *reason, guint warnings)
{
    g_autoptr(Table) table = clock_survey_table(&survey);
    for (dwell_clock which = 0; clock_exists(which); which++)
        assert_int_equal(table_row(table, which)[RECOMMENDED].integer, which == clock);
    assert_non_null(strstr(table_row(table, clock)[REASON].text, reason));
    assert_int_equal(table->warnings->len, warnings);
}

static void the_counter_is_recommended_only_if_sound_and_better(void **state G_GNUC_UNUSED)
{
    ClockSurvey survey = sound_survey();
    assert_advice(survey, DWELL_CLOCK_CYCLES, "from 1.00 us", 0);
    survey.figures[DWELL_CLOCK_CYCLES].cost_ns = 30;
    assert_advice(survey, DWELL_CLOCK_MONOTONIC, "from 3.10 us", 0);
    survey.figures[DWELL_CLOCK_MONOTONIC].drift_ppm = 80000;
    assert_advice(survey, DWELL_CLOCK_CYCLES, "from 3.10 us", 1);

    survey = sound_survey();
    survey.invariant = false;
    assert_advice(survey, DWELL_CLOCK_MONOTONIC, "invariant", 1);
    survey.synchronized = false;
    assert_advice(survey, DWELL_CLOCK_MONOTONIC, "clock sources", 1);
    survey.figures[DWELL_CLOCK_CYCLES].drift_ppm = -20000;
    assert_advice(survey, DWELL_CLOCK_MONOTONIC, "does not keep time", 2);

    survey = sound_survey();
    survey.skew.least_ticks = 50;
    assert_advice(survey, DWELL_CLOCK_MONOTONIC, "differs between CPUs", 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_are_found_below_and_above_the_cost_of_a_reading),
        cmocka_unit_test(drift_is_found_within_its_margin),
        cmocka_unit_test(a_clock_that_stands_still_times_nothing),
        cmocka_unit_test(skew_lies_between_its_bounds),
        cmocka_unit_test(the_counter_is_recommended_only_if_sound_and_better),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
