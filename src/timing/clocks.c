/* Every clock behind one interface. */
#include <errno.h>
#include <sys/times.h>
#include <time.h>
#include <unistd.h>

#include "dwell.h"
#include "timing/clocks.h"
#include "timing/cycles.h"

typedef struct {
    const char *name;
    ClockKind kind;
    uint64_t (*read)(void);
    double (*tick_ns)(void);
} Clock;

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
    clock_t spent = clock();
    return spent < 0 ? 0 : (uint64_t)spent;
}

static uint64_t read_times(void)
{
    struct tms spent = {0};
    times(&spent);
    return (uint64_t)(spent.tms_utime + spent.tms_stime);
}

static uint64_t read_serialized(void)
{
    arch_serialize();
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

static const Clock clocks[CLOCK_COUNT] = {
    [DWELL_CLOCK_MONOTONIC] = {"monotonic", CLOCK_OF_KERNEL, read_monotonic, one_ns},
    [DWELL_CLOCK_CYCLES] = {"cycles", CLOCK_OF_COUNTER, cycles_fenced, cycles_tick_ns},
    [DWELL_CLOCK_CYCLES_UNFENCED] = {"cycles-unfenced", CLOCK_OF_COUNTER, cycles_unfenced,
                                     cycles_tick_ns},
    [DWELL_CLOCK_CYCLES_SERIALIZED] = {"cycles-serialized", CLOCK_OF_COUNTER, read_serialized,
                                       cycles_tick_ns},
    [DWELL_CLOCK_THREAD_CPU] = {"thread-cpu", CLOCK_OF_THREAD, read_thread_cpu, one_ns},
    [DWELL_CLOCK_PROCESS_CPU] = {"process-cpu", CLOCK_OF_PROCESS, read_process_cpu, one_ns},
    [DWELL_CLOCK_CLOCK] = {"clock", CLOCK_OF_PROCESS, read_clock, clock_tick_ns},
    [DWELL_CLOCK_TIMES] = {"times", CLOCK_OF_PROCESS, read_times, times_tick_ns},
};

ClockKind clock_kind(dwell_clock which)
{
    return clocks[which].kind;
}

const char *dwell_clock_name(dwell_clock which)
{
    return clock_exists(which) ? clocks[which].name : NULL;
}

/* It is a system call, which a sandbox may refuse. */
static __attribute__((noinline)) uint64_t read_keeping_errno(const Clock *clock)
{
    int saved_errno = errno;
    uint64_t ticks = clock->read();
    errno = saved_errno;
    return ticks;
}

uint64_t dwell_clock_ticks(dwell_clock which)
{
    if (!clock_exists(which))
        return 0;
    return clock_counts_cpu_time(which) ? read_keeping_errno(&clocks[which]) : clocks[which].read();
}

double dwell_clock_tick_ns(dwell_clock which)
{
    return clock_exists(which) ? clocks[which].tick_ns() : 0;
}
