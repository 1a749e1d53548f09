#include "record/hardware/usage.h"

#include <linux/perf_event.h>
#include <unistd.h>

#include "record/clock.h"
#include "record/procfs.h"
#include "store/rows.h"

/* Places in /proc/PID/stat, after the name. */
enum {
    MINOR_FAULTS = 8,
    CHILDRENS_MINOR_FAULTS,
    MAJOR_FAULTS,
    CHILDRENS_MAJOR_FAULTS,
    USER_TICKS,
    SYSTEM_TICKS,
    CHILDRENS_USER_TICKS,
    CHILDRENS_SYSTEM_TICKS,
};

Usage usage_unknown(void)
{
    return (Usage){STORE_UNKNOWN, STORE_UNKNOWN, STORE_UNKNOWN, STORE_UNKNOWN, STORE_UNKNOWN};
}

static int64_t ns_of(struct timeval time)
{
    return time.tv_sec * NS_PER_SECOND + time.tv_usec * 1000;
}

Usage usage_of_ended(const struct rusage *usage)
{
    return (Usage){ns_of(usage->ru_utime), ns_of(usage->ru_stime), usage->ru_minflt,
                   usage->ru_majflt, usage->ru_nvcsw + usage->ru_nivcsw};
}

static int64_t add_fields(char **fields, int one, int other)
{
    return g_ascii_strtoll(fields[one], NULL, 10) + g_ascii_strtoll(fields[other], NULL, 10);
}

Usage usage_of_process(pid_t pid)
{
    g_auto(GStrv) fields = procfs_stat_words(pid);
    if (g_strv_length(fields) <= CHILDRENS_SYSTEM_TICKS)
        return usage_unknown();
    int64_t tick_ns = NS_PER_SECOND / sysconf(_SC_CLK_TCK);
    return (Usage){
        .user_ns = tick_ns * add_fields(fields, USER_TICKS, CHILDRENS_USER_TICKS),
        .system_ns = tick_ns * add_fields(fields, SYSTEM_TICKS, CHILDRENS_SYSTEM_TICKS),
        .minor_faults = add_fields(fields, MINOR_FAULTS, CHILDRENS_MINOR_FAULTS),
        .major_faults = add_fields(fields, MAJOR_FAULTS, CHILDRENS_MAJOR_FAULTS),
        .switches = STORE_UNKNOWN,
    };
}

Usage usage_between(Usage first, Usage last)
{
    if (first.user_ns == STORE_UNKNOWN || last.user_ns == STORE_UNKNOWN)
        return usage_unknown();
    return (Usage){last.user_ns - first.user_ns, last.system_ns - first.system_ns,
                   last.minor_faults - first.minor_faults, last.major_faults - first.major_faults,
                   STORE_UNKNOWN};
}

static int64_t add_known(int64_t one, int64_t other)
{
    return one == STORE_UNKNOWN ? STORE_UNKNOWN : one + other;
}

int64_t usage_cpu_ns(Usage usage)
{
    return add_known(usage.user_ns, usage.system_ns);
}

int64_t usage_count(Usage usage, const PmuEvent *event)
{
    if (event->code.type != PERF_TYPE_SOFTWARE || event->modifiers.user != event->modifiers.kernel)
        return STORE_UNKNOWN;
    switch (event->code.config[0]) {
    case PERF_COUNT_SW_TASK_CLOCK:
    case PERF_COUNT_SW_CPU_CLOCK:
        return usage_cpu_ns(usage);
    case PERF_COUNT_SW_PAGE_FAULTS:
        return add_known(usage.minor_faults, usage.major_faults);
    case PERF_COUNT_SW_PAGE_FAULTS_MIN:
        return usage.minor_faults;
    case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
        return usage.major_faults;
    case PERF_COUNT_SW_CONTEXT_SWITCHES:
        return usage.switches;
    default:
        return STORE_UNKNOWN;
    }
}
