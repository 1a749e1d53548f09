/* Timers, which say when an interval is not to be trusted. */
#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>

#include "timing/clocks.h"
#include "timing/cycles.h"

enum {
    BATCHES = 4,
    READINGS = 8,
    PERCENT = 100,
};

/* What a dwell_timer holds. */
typedef struct {
    uint64_t start;
    uint64_t shortest; /* in ticks; 0 if the timer was never started */
    dwell_clock clock;
    int cpu;
    long owner;
} Timer;

_Static_assert(sizeof(Timer) == sizeof(dwell_timer), "programs have the size compiled in");

/* The ticks of which one tick and the cost of a reading are 1%. */
static uint64_t measure_shortest(dwell_clock which)
{
    uint64_t least = UINT32_MAX;
    for (int batch = 0; batch < BATCHES; batch++) {
        uint64_t start = dwell_clock_ticks(which);
        uint64_t ticks = 0;
        for (int i = 0; i < READINGS; i++)
            ticks = dwell_clock_ticks(which) - start;
        if (ticks < least)
            least = ticks;
    }
    return PERCENT + PERCENT * least / READINGS;
}

/* Does all that a first use needs now, so that none of it falls within the timer's intervals. */
static uint64_t prepare(dwell_clock which)
{
    static _Atomic uint64_t shortest[CLOCK_COUNT];
    if (shortest[which] == 0) {
        if (clock_kind(which) == CLOCK_OF_COUNTER && !cycles_synchronized())
            dwell_cycles_invariant();
        dwell_clock_tick_ns(which);
        shortest[which] = measure_shortest(which);
    }
    return shortest[which];
}

static int current_cpu(void)
{
    int saved_errno = errno;
    int cpu = sched_getcpu();
    errno = saved_errno;
    return cpu;
}

/* Whose CPU time the clock gives to this caller. */
static long current_owner(dwell_clock which)
{
    if (!clock_counts_cpu_time(which))
        return 0;
    return arch_syscall(clock_kind(which) == CLOCK_OF_THREAD ? SYS_gettid : SYS_getpid, 0, 0, 0, 0);
}

static bool is_reliable(const Timer *timer, uint64_t end, bool migrated)
{
    /* Only times() can still be at 0; any other clock has been denied. */
    if (end == 0 && timer->clock != DWELL_CLOCK_TIMES)
        return false;
    if (end < timer->start || current_owner(timer->clock) != timer->owner)
        return false;
    if (clock_kind(timer->clock) != CLOCK_OF_COUNTER || cycles_synchronized())
        return true;
    return !migrated && dwell_cycles_invariant();
}

dwell_timer dwell_timer_start(dwell_clock which)
{
    dwell_timer started = {0};
    if (!clock_exists(which))
        return started;
    Timer timer = {.clock = which, .shortest = prepare(which), .owner = current_owner(which)};
    timer.cpu = current_cpu();
    timer.start = dwell_clock_ticks(which);
    memcpy(&started, &timer, sizeof timer);
    return started;
}

dwell_interval dwell_timer_elapsed(const dwell_timer *started)
{
    Timer timer = {0};
    if (started)
        memcpy(&timer, started, sizeof timer);
    uint64_t end = dwell_clock_ticks(timer.clock);
    if (timer.shortest == 0 || !clock_exists(timer.clock))
        return (dwell_interval){.flags = DWELL_INTERVAL_UNRELIABLE};

    bool migrated = current_cpu() != timer.cpu;
    dwell_interval interval = {.ticks = end < timer.start ? 0 : end - timer.start};
    interval.ns = (double)interval.ticks * dwell_clock_tick_ns(timer.clock);
    if (migrated)
        interval.flags |= DWELL_INTERVAL_MIGRATED;
    if (interval.ticks < timer.shortest)
        interval.flags |= DWELL_INTERVAL_TOO_SHORT;
    if (!is_reliable(&timer, end, migrated))
        interval.flags |= DWELL_INTERVAL_UNRELIABLE;
    return interval;
}
