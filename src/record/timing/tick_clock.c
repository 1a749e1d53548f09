#include "record/timing/tick_clock.h"

#include <glib.h>

#include "arch/arch.h"
#include "record/clock.h"

#define CLOCK_SOURCES "/sys/devices/system/clocksource/clocksource0/available_clocksource"

enum {
    MEASURING_US = 1000,
    READINGS = 16,
};

/* The kernel takes a counter off this list when it finds it to drift, or to differ between CPUs. */
static bool cycles_are_steady(void)
{
    g_autofree char *list = NULL;
    if (!g_file_get_contents(CLOCK_SOURCES, &list, NULL, NULL))
        return false;
    g_auto(GStrv) names = g_strsplit_set(list, " \n", 0);
    return g_strv_contains((const char *const *)names, "tsc");
}

/* The quickest of some readings is one that nothing interrupted. */
static TickMoment read_both(void)
{
    TickMoment best = {0};
    uint64_t best_ticks = UINT64_MAX;
    for (int i = 0; i < READINGS; i++) {
        uint64_t before = arch_cycles();
        int64_t time_ns = clock_now_ns();
        uint64_t ticks = arch_cycles() - before;
        if (ticks < best_ticks) {
            best = (TickMoment){before + ticks / 2, time_ns};
            best_ticks = ticks;
        }
    }
    return best;
}

TickClock tick_clock_begin(void)
{
    if (g_strcmp0(g_getenv("DWELL_TRACE_CLOCK"), "monotonic") == 0 || !cycles_are_steady())
        return (TickClock){.tick_ns = 1};
    return (TickClock){.counts_cycles = true, .first = read_both()};
}

TickClock tick_clock_choose(void)
{
    TickClock clock = tick_clock_begin();
    if (clock.counts_cycles)
        g_usleep(MEASURING_US);
    tick_clock_refine(&clock);
    return clock;
}

TickMoment tick_clock_refine(TickClock *clock)
{
    if (!clock->counts_cycles) {
        int64_t now_ns = clock_now_ns();
        return (TickMoment){(uint64_t)now_ns, now_ns};
    }
    TickMoment now = read_both();
    clock->tick_ns =
        (double)(now.time_ns - clock->first.time_ns) / (double)(now.tick - clock->first.tick);
    return now;
}

int64_t tick_clock_time_ns(const TickClock *clock, uint64_t tick)
{
    /* The program may have scribbled any tick. */
    double since_ns = (double)(tick - clock->first.tick) * clock->tick_ns;
    return clock->first.time_ns + (int64_t)MIN(since_ns, (double)(INT64_MAX / 2));
}
