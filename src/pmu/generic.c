#include "pmu/generic.h"

#include <linux/perf_event.h>

#define MILLION INT64_C(1000000)

#define HARDWARE(name, alias, id, rate)                                                            \
    {                                                                                              \
        name, alias, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id, rate                                  \
    }
#define SOFTWARE(name, alias, id, rate)                                                            \
    {                                                                                              \
        name, alias, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id, rate                                  \
    }
#define CACHE_EVENT(name, alias, cache, access, result)                                            \
    {                                                                                              \
        name, alias, PERF_TYPE_HW_CACHE,                                                           \
            PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##access << 8 |                   \
                PERF_COUNT_HW_CACHE_RESULT_##result << 16                                          \
    }
#define CACHE_ACCESS(prefix, one, many, cache, access)                                             \
    CACHE_EVENT(prefix "-" many, prefix "-" one, cache, access, ACCESS),                           \
        CACHE_EVENT(prefix "-" one "-misses", prefix "-" many "-misses", cache, access, MISS)
#define LOADS(prefix, cache) CACHE_ACCESS(prefix, "load", "loads", cache, READ)
#define STORES(prefix, cache) CACHE_ACCESS(prefix, "store", "stores", cache, WRITE)
#define PREFETCHES(prefix, cache) CACHE_ACCESS(prefix, "prefetch", "prefetches", cache, PREFETCH)
#define CACHE(prefix, cache) LOADS(prefix, cache), STORES(prefix, cache), PREFETCHES(prefix, cache)

static const GenericEvent events[] = {
    HARDWARE("cycles", "cpu-cycles", CPU_CYCLES, 3000 * MILLION),
    HARDWARE("instructions", NULL, INSTRUCTIONS, 4000 * MILLION),
    HARDWARE("cache-references", NULL, CACHE_REFERENCES, 200 * MILLION),
    HARDWARE("cache-misses", NULL, CACHE_MISSES, 40 * MILLION),
    HARDWARE("branches", "branch-instructions", BRANCH_INSTRUCTIONS, 800 * MILLION),
    HARDWARE("branch-misses", NULL, BRANCH_MISSES, 20 * MILLION),
    HARDWARE("ref-cycles", NULL, REF_CPU_CYCLES, 3000 * MILLION),
    HARDWARE("bus-cycles", NULL, BUS_CYCLES, 0),
    HARDWARE("stalled-cycles-frontend", "idle-cycles-frontend", STALLED_CYCLES_FRONTEND,
             1000 * MILLION),
    HARDWARE("stalled-cycles-backend", "idle-cycles-backend", STALLED_CYCLES_BACKEND,
             1000 * MILLION),
    CACHE("L1-dcache", L1D),
    LOADS("L1-icache", L1I),
    PREFETCHES("L1-icache", L1I),
    CACHE("LLC", LL),
    CACHE("dTLB", DTLB),
    LOADS("iTLB", ITLB),
    LOADS("branch", BPU),
    CACHE("node", NODE),
    SOFTWARE("task-clock", NULL, TASK_CLOCK, 1000 * MILLION),
    SOFTWARE("cpu-clock", NULL, CPU_CLOCK, 1000 * MILLION),
    SOFTWARE("page-faults", "faults", PAGE_FAULTS, MILLION / 4),
    SOFTWARE("minor-faults", NULL, PAGE_FAULTS_MIN, MILLION / 4),
    SOFTWARE("major-faults", NULL, PAGE_FAULTS_MAJ, MILLION / 100),
    SOFTWARE("context-switches", "cs", CONTEXT_SWITCHES, MILLION / 10),
    SOFTWARE("cpu-migrations", "migrations", CPU_MIGRATIONS, MILLION / 100),
    SOFTWARE("cgroup-switches", NULL, CGROUP_SWITCHES, MILLION / 10),
    SOFTWARE("alignment-faults", NULL, ALIGNMENT_FAULTS, MILLION / 10),
    SOFTWARE("emulation-faults", NULL, EMULATION_FAULTS, MILLION / 10),
    {0},
};

const GenericEvent *generic_events(void)
{
    return events;
}

const GenericEvent *generic_event_named(const char *name)
{
    for (const GenericEvent *event = events; event->name; event++) {
        if (g_ascii_strcasecmp(name, event->name) == 0 ||
            (event->alias && g_ascii_strcasecmp(name, event->alias) == 0))
            return event;
    }
    return NULL;
}
