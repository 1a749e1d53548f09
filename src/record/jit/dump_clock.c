#include "record/jit/dump_clock.h"

#include <glib.h>

#include "arch/arch.h"
#include "record/clock.h"

ClockPair clock_pair_now(void)
{
    return (ClockPair){clock_now_ns(), arch_cycles()};
}

int64_t dump_clock_convert(void *context, uint64_t stamp, bool counts_cycles)
{
    const DumpClock *clock = context;
    double ns = (double)stamp - (double)clock->ahead_ns;
    if (counts_cycles) {
        double period_ns = (double)(clock->now.ns - clock->origin.ns) /
                           (double)MAX(clock->now.cycles - clock->origin.cycles, 1);
        ns = (double)clock->now.ns - ((double)clock->now.cycles - (double)stamp) * period_ns;
    }
    if (stamp == 0 || ns > (double)(clock->now.ns + NS_PER_SECOND))
        return clock->since_ns;
    return (int64_t)MAX(ns, 0);
}

int64_t clock_from_file_time(struct timespec time)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    int64_t age_s = now.tv_sec - CLAMP(time.tv_sec, 0, now.tv_sec + 1);
    return clock_now_ns() - age_s * NS_PER_SECOND - (now.tv_nsec - time.tv_nsec);
}
