#include "timing/cycles.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>

#include "dwell.h"

#define CLOCK_SOURCES "/sys/devices/system/clocksource/clocksource0/available_clocksource"

enum {
    MEASURING_NS = 500000,
    MOST_SPINS = 1000000, /* a program under test may have had its time frozen */
    READINGS = 16,
    MOST_ATTEMPTS = 4,
};

typedef struct {
    uint64_t tick;
    int64_t time_ns;
    int cpu;
} Moment;

typedef enum {
    NOT_ASKED,
    NO,
    YES,
} Answer;

/* The raw clock, since a time daemon may be hurrying the other at this very moment. */
static int64_t raw_time_ns(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* The quickest of some readings is one that nothing interrupted. */
static Moment read_both(void)
{
    Moment best = {0};
    uint64_t best_ticks = UINT64_MAX;
    for (int i = 0; i < READINGS; i++) {
        uint64_t before = cycles_fenced();
        int64_t time_ns = raw_time_ns();
        uint64_t ticks = cycles_fenced() - before;
        if (ticks < best_ticks) {
            best = (Moment){before + ticks / 2, time_ns, sched_getcpu()};
            best_ticks = ticks;
        }
    }
    return best;
}

/* It spins, since a sleep may stop a counter that is not invariant. */
static double measure_tick_ns(void)
{
    int saved_errno = errno;
    Moment first;
    Moment last;
    int attempts = 0;
    do {
        first = read_both();
        for (int i = 0; i < MOST_SPINS && raw_time_ns() - first.time_ns < MEASURING_NS; i++)
            continue;
        last = read_both();
    } while (last.cpu != first.cpu && !cycles_synchronized() && ++attempts < MOST_ATTEMPTS);
    errno = saved_errno;
    return (double)(last.time_ns - first.time_ns) / (double)(last.tick - first.tick);
}

/* Threads that come at once each measure, and all take the first result: a lock would not survive
 * a fork or a signal. */
double cycles_tick_ns(void)
{
    static _Atomic double known = -1;
    double tick_ns = known;
    if (tick_ns < 0) {
        atomic_compare_exchange_strong(&known, &tick_ns, measure_tick_ns());
        tick_ns = known;
    }
    return tick_ns;
}

/* The kernel takes a counter off its list when it finds it to drift, or to differ between CPUs. */
static bool kernel_lists_counter(void)
{
    long file = arch_syscall(SYS_openat, AT_FDCWD, (long)CLOCK_SOURCES, O_RDONLY | O_CLOEXEC, 0);
    if (file < 0)
        return false;
    char list[256] = " ";
    arch_syscall(SYS_read, file, (long)(list + 1), sizeof list - 2, 0);
    arch_syscall(SYS_close, file, 0, 0, 0);
    return strstr(list, " " ARCH_CYCLES_CLOCK_SOURCE " ") != NULL;
}

static bool ask_once(_Atomic Answer *answer, bool (*ask)(void))
{
    if (*answer == NOT_ASKED)
        *answer = ask() ? YES : NO;
    return *answer == YES;
}

bool cycles_synchronized(void)
{
    static _Atomic Answer answer;
    return ask_once(&answer, kernel_lists_counter);
}

bool dwell_cycles_synchronized(void)
{
    return cycles_synchronized();
}

bool dwell_cycles_invariant(void)
{
    static _Atomic Answer answer;
    return ask_once(&answer, arch_cycles_are_invariant);
}
