/* Every clock behind one interface, and timers that say when an interval is not to be trusted. */
#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/times.h>
#include <time.h>
#include <unistd.h>

#include "dwell.h"
#include "timing/cycles.h"

enum { FEWEST_TICKS = 100 };

typedef struct {
    const char *name;
    uint64_t (*read)(void);
    double (*tick_ns)(void);
} Clock;

/* What a dwell_timer holds. */
typedef struct {
    uint64_t start;
    dwell_clock clock;
    int cpu;
} Timer;

_Static_assert(sizeof(Timer) <= sizeof(dwell_timer), "programs have the size compiled in");

static uint64_t read_posix(clockid_t id)
{
    struct timespec now = {0};
    clock_gettime(id, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static uint64_t read_monotonic(void)
{
    return read_posix(CLOCK_MONOTONIC);
}

static uint64_t read_thread_cpu(void)
{
    return read_posix(CLOCK_THREAD_CPUTIME_ID);
}

static uint64_t read_process_cpu(void)
{
    return read_posix(CLOCK_PROCESS_CPUTIME_ID);
}

static uint64_t read_clock(void)
{
    return (uint64_t)clock();
}

static uint64_t read_times(void)
{
    struct tms spent = {0};
    times(&spent);
    return (uint64_t)(spent.tms_utime + spent.tms_stime);
}

static uint64_t read_drained(void)
{
    arch_drain();
    return cycles_fenced();
}

static double one_ns(void)
{
    return 1;
}

static double clock_tick_ns(void)
{
    return 1e9 / CLOCKS_PER_SEC;
}

static double times_tick_ns(void)
{
    return 1e9 / (double)sysconf(_SC_CLK_TCK);
}

static const Clock clocks[] = {
    [DWELL_CLOCK_MONOTONIC] = {"monotonic", read_monotonic, one_ns},
    [DWELL_CLOCK_CYCLES] = {"cycles", cycles_fenced, cycles_tick_ns},
    [DWELL_CLOCK_CYCLES_UNFENCED] = {"cycles-unfenced", cycles_unfenced, cycles_tick_ns},
    [DWELL_CLOCK_CYCLES_DRAINED] = {"cycles-drained", read_drained, cycles_tick_ns},
    [DWELL_CLOCK_THREAD_CPU] = {"thread-cpu", read_thread_cpu, one_ns},
    [DWELL_CLOCK_PROCESS_CPU] = {"process-cpu", read_process_cpu, one_ns},
    [DWELL_CLOCK_CLOCK] = {"clock", read_clock, clock_tick_ns},
    [DWELL_CLOCK_TIMES] = {"times", read_times, times_tick_ns},
};

static bool exists(dwell_clock which)
{
    return (size_t)which < sizeof clocks / sizeof *clocks;
}

const char *dwell_clock_name(dwell_clock which)
{
    return exists(which) ? clocks[which].name : NULL;
}

uint64_t dwell_clock_ticks(dwell_clock which)
{
    return exists(which) ? clocks[which].read() : 0;
}

double dwell_clock_tick_ns(dwell_clock which)
{
    return exists(which) ? clocks[which].tick_ns() : 0;
}

dwell_timer dwell_timer_start(dwell_clock which)
{
    Timer timer = {.clock = which, .cpu = sched_getcpu()};
    timer.start = dwell_clock_ticks(which);
    dwell_timer result = {0};
    memcpy(&result, &timer, sizeof timer);
    return result;
}

dwell_interval dwell_timer_elapsed(const dwell_timer *started)
{
    Timer timer;
    memcpy(&timer, started, sizeof timer);
    uint64_t ticks = dwell_clock_ticks(timer.clock) - timer.start;
    uint32_t flags = sched_getcpu() == timer.cpu ? 0 : DWELL_INTERVAL_MIGRATED;
    if (ticks < FEWEST_TICKS)
        flags |= DWELL_INTERVAL_TOO_SHORT;
    return (dwell_interval){(double)ticks * dwell_clock_tick_ns(timer.clock), ticks, flags};
}
