#include "agent/io/stopwatch.h"

#include <sys/resource.h>

#include "agent/hooks.h"

/* A reading takes two system calls, which is more than a small read from the page cache. */
enum {
    READING_LIFE_NS = 30000,  /* also the most by which a blocked time can be too long */
    SHORTEST_BLOCK_NS = 4000, /* a quicker call has not been off the CPU and back */
};

static AGENT_THREAD_LOCAL ThreadUsage latest;

static int64_t count_blockings(void)
{
    struct rusage usage = {0};
    arch_syscall(SYS_getrusage, RUSAGE_THREAD, (long)&usage, 0, 0);
    return usage.ru_nvcsw;
}

static ThreadUsage read_usage(void)
{
    int64_t blockings = count_blockings();
    /* The CPU clock comes first: reading it lets the scheduler notice that a time slice is over. */
    int64_t cpu_ns = agent_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    latest = (ThreadUsage){hook_now_ns(), cpu_ns, blockings};
    return latest;
}

Stopwatch stopwatch_start(void)
{
    Stopwatch stopwatch = {hook_now_ns(), latest};
    if (stopwatch.start_ns - stopwatch.before.time_ns > READING_LIFE_NS) {
        stopwatch.before = read_usage();
        stopwatch.start_ns = stopwatch.before.time_ns;
    }
    return stopwatch;
}

Lap stopwatch_read(const Stopwatch *stopwatch)
{
    const ThreadUsage *before = &stopwatch->before;
    int64_t now_ns = hook_now_ns();
    Lap lap = {.elapsed_ns = now_ns - stopwatch->start_ns};
    if (lap.elapsed_ns < SHORTEST_BLOCK_NS || count_blockings() == before->blockings)
        return lap;
    int64_t off_cpu_ns = now_ns - before->time_ns - (read_usage().cpu_ns - before->cpu_ns);
    if (off_cpu_ns > 0)
        lap.blocked_ns = off_cpu_ns < lap.elapsed_ns ? off_cpu_ns : lap.elapsed_ns;
    return lap;
}
