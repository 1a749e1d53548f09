#include "timing/harness/stopwatch.h"

#include <dwell.h>
#include <errno.h>
#include <sched.h>
#include <sys/resource.h>

#include "timing/cycles.h"

void stopwatch_init(Stopwatch *watch, bool skip_pmu)
{
    /* The CPUs need not agree, since a run that moves between them is thrown out. */
    watch->uses_cycles = dwell_cycles_invariant() || cycles_synchronized();
    watch->tick_ns = watch->uses_cycles ? cycles_tick_ns() : 1;
    if (skip_pmu)
        watch->pmu = (Pmu){.absence = "`skip_pmu` is set"};
    else
        pmu_init(&watch->pmu);
}

void stopwatch_deinit(Stopwatch *watch)
{
    pmu_deinit(&watch->pmu);
}

static inline uint64_t read_ticks(const Stopwatch *watch)
{
    return watch->uses_cycles ? cycles_fenced() : dwell_clock_ticks(DWELL_CLOCK_MONOTONIC);
}

static ThreadState read_thread(void)
{
    struct rusage usage = {0};
    uint64_t cpu_ns = dwell_clock_ticks(DWELL_CLOCK_THREAD_CPU);
    getrusage(RUSAGE_THREAD, &usage);
    return (ThreadState){usage.ru_nvcsw, usage.ru_nivcsw, sched_getcpu(), cpu_ns};
}

static Fate fate_between(const ThreadState *before, const ThreadState *after)
{
    if (after->voluntary_switches != before->voluntary_switches)
        return BLOCKED;
    if (after->cpu != before->cpu)
        return MIGRATED;
    return after->forced_switches != before->forced_switches ? PREEMPTED : UNDISTURBED;
}

void stopwatch_start(Stopwatch *watch)
{
    int host_errno = errno;
    watch->thread_at_start = read_thread();
    pmu_read(&watch->pmu, &watch->pmu_at_start);
    errno = host_errno;
    watch->ticks_at_start = read_ticks(watch);
}

void stopwatch_stop(const Stopwatch *watch, Lap *lap)
{
    int64_t ticks = read_ticks(watch) - watch->ticks_at_start;
    int host_errno = errno;
    PmuReading pmu;
    pmu_read(&watch->pmu, &pmu);
    ThreadState thread = read_thread();

    lap->fate = fate_between(&watch->thread_at_start, &thread);
    lap->ns = ticks * watch->tick_ns;
    lap->cpu_ns = thread.cpu_ns - watch->thread_at_start.cpu_ns;
    pmu_subtract(&watch->pmu, &watch->pmu_at_start, &pmu, lap->counts);
    errno = host_errno;
}
