/* What no fixture can bring about on demand: stolen time, and a clock that changes hands. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "record/account/cpu_meter.h"
#include "record/clock.h"
#include "record/profile.h"

#define MS NS_PER_MS

enum {
    CLOCK = 7,
    THREAD = 1,
};

static MeterClocks clocks;

static CpuMeter running_from_zero(void)
{
    clocks = (MeterClocks){.period_ns = MS, .tick_ns = 4 * MS};
    CpuMeter meter = {.is_calibrated = true};
    meter_switch_in(&meter, CLOCK, 0);
    return meter;
}

static void periods_without_a_sample_go_to_no_sample(void **state)
{
    (void)state;
    CpuMeter meter = running_from_zero();
    assert_int_equal(meter_sample(&meter, &clocks, CLOCK, 5 * MS + 1000), MS + 1000);
    assert_int_equal(meter_take_missed(&meter), 4 * MS);
}

static void clock_handed_to_a_sibling_misses_nothing(void **state)
{
    (void)state;
    CpuMeter first = running_from_zero();
    CpuMeter second = {0};
    /* Every sample falls in the second thread's turn, however long the first has run. */
    for (int64_t start = 0; start < 10 * MS; start += MS) {
        meter_switch_in(&first, CLOCK, start);
        meter_switch_out(&first, &clocks, CLOCK, start + MS / 2);
        meter_switch_in(&second, CLOCK, start + MS / 2);
        assert_int_equal(meter_sample(&second, &clocks, CLOCK, start + MS), MS / 2);
        meter_switch_out(&second, &clocks, CLOCK, start + MS);
    }
    assert_int_equal(meter_take_missed(&first), 0);
    assert_int_equal(meter_take_rest(&first), 5 * MS);
}

static void exact_clock_takes_stolen_time_out(void **state)
{
    (void)state;
    CpuMeter meter = running_from_zero();
    meter_advance(&meter, &clocks, 31 * MS);
    assert_int_equal(meter_set_clock(&meter, MS), 30 * MS);
    assert_int_equal(meter_take_rest(&meter), MS);
}

static void stale_clock_takes_stolen_time_out_of_the_batch(void **state)
{
    (void)state;
    Profile profile;
    profile_init(&profile);
    CpuMeter meter = running_from_zero();
    meter_sample(&meter, &clocks, CLOCK, 31 * MS);
    profile_add_unsampled(&profile, (StoreSample){31 * MS, meter_take_missed(&meter), THREAD});

    assert_true(meter_wants_clock(&meter));
    int64_t stolen_ns = meter_take_clock(&meter, &clocks, MS);
    assert_int_equal(stolen_ns, 26 * MS);
    assert_int_equal(profile_take_back(&profile, THREAD + 1, stolen_ns), 0);
    assert_int_equal(profile_take_back(&profile, THREAD, stolen_ns), stolen_ns);
    assert_int_equal(profile.cpu_ns, 4 * MS);
    profile_deinit(&profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(periods_without_a_sample_go_to_no_sample),
        cmocka_unit_test(clock_handed_to_a_sibling_misses_nothing),
        cmocka_unit_test(exact_clock_takes_stolen_time_out),
        cmocka_unit_test(stale_clock_takes_stolen_time_out_of_the_batch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
