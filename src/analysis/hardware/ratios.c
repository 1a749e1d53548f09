#include "analysis/hardware/ratios.h"

#include <glib.h>

#define MISS_RATE(misses, accesses, words)                                                         \
    {                                                                                              \
        misses, accesses, 1, "miss_rate", "of " words, true                                        \
    }
#define PER_THOUSAND(event)                                                                        \
    {                                                                                              \
        event, "instructions", 1000, "per_thousand_instructions", "per 1,000 instructions"         \
    }

const Ratio ratios[] = {
    {"task-clock", RATIO_ELAPSED_TIME, 1, "cpus", "CPUs busy"},
    {"cpu-clock", RATIO_ELAPSED_TIME, 1, "cpus", "CPUs busy"},
    {"cycles", RATIO_CPU_TIME, 1, "ghz", "GHz"},
    {"cycles", "instructions", 1, "cpi", "per instruction"},
    {"instructions", "cycles", 1, "ipc", "per cycle"},
    {"ref-cycles", RATIO_CPU_TIME, 1, "ghz", "GHz"},
    {"stalled-cycles-frontend", "cycles", 1, "share_of_cycles", "of cycles", true},
    {"stalled-cycles-backend", "cycles", 1, "share_of_cycles", "of cycles", true},
    PER_THOUSAND("branches"),
    MISS_RATE("branch-misses", "branches", "branches"),
    PER_THOUSAND("branch-misses"),
    PER_THOUSAND("cache-references"),
    MISS_RATE("cache-misses", "cache-references", "references"),
    PER_THOUSAND("cache-misses"),
    MISS_RATE("L1-dcache-load-misses", "L1-dcache-loads", "loads"),
    PER_THOUSAND("L1-dcache-load-misses"),
    MISS_RATE("L1-icache-load-misses", "L1-icache-loads", "loads"),
    PER_THOUSAND("L1-icache-load-misses"),
    MISS_RATE("LLC-load-misses", "LLC-loads", "loads"),
    PER_THOUSAND("LLC-load-misses"),
    MISS_RATE("dTLB-load-misses", "dTLB-loads", "loads"),
    PER_THOUSAND("dTLB-load-misses"),
    MISS_RATE("iTLB-load-misses", "iTLB-loads", "loads"),
    PER_THOUSAND("iTLB-load-misses"),
    {0},
};

const char *ratio_event_name(const char *name)
{
    static const char *const aliases[][2] = {
        {"cpu-cycles", "cycles"},
        {"branch-instructions", "branches"},
        {"idle-cycles-frontend", "stalled-cycles-frontend"},
        {"idle-cycles-backend", "stalled-cycles-backend"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++)
        if (g_str_equal(name, aliases[i][0]))
            return aliases[i][1];
    return name;
}

Figure ratio_figure(const Ratio *ratio, double value)
{
    return ratio->is_share ? units_share(value) : units_ratio(value);
}
