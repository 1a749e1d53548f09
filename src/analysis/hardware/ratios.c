#include "analysis/hardware/ratios.h"

#include <math.h>
#include <string.h>

static const struct {
    const char *event, *divisor;
    RatioKind kind;
    const char *words;
} quotients[] = {
    {"instructions", "cycles", RATIO_IPC, "per cycle"},
    {"cycles", "instructions", RATIO_CPI, "per instruction"},
    {"stalled-cycles-frontend", "cycles", RATIO_SHARE, "of cycles"},
    {"stalled-cycles-backend", "cycles", RATIO_SHARE, "of cycles"},
    {"branch-misses", "branches", RATIO_MISS_RATE, "of branches"},
    {"cache-misses", "cache-references", RATIO_MISS_RATE, "of references"},
    {"L1-dcache-load-misses", "L1-dcache-loads", RATIO_MISS_RATE, "of loads"},
    {"L1-icache-load-misses", "L1-icache-loads", RATIO_MISS_RATE, "of loads"},
    {"LLC-load-misses", "LLC-loads", RATIO_MISS_RATE, "of loads"},
    {"LLC-store-misses", "LLC-stores", RATIO_MISS_RATE, "of stores"},
    {"dTLB-load-misses", "dTLB-loads", RATIO_MISS_RATE, "of loads"},
};

bool event_counts_time(const Event *event)
{
    return strstr(event->name, "-clock") && !event->is_of_hardware;
}

/* An event that one kind of core could not count is no match for one that all did. */
static double quotient_of(const Event *event, const Event *divisor)
{
    return divisor && !event->problem && !divisor->problem ? share_of(event->count, divisor->count)
                                                           : NAN;
}

static bool set(Ratios *ratios, RatioKind kind, double value, const char *words)
{
    ratios->values[kind] = value;
    ratios->words[kind] = words;
    return !isnan(value);
}

Ratios ratios_of(const Counts *counts, const GArray *events, const Event *event)
{
    Ratios ratios;
    for (RatioKind kind = 0; kind < RATIO_KINDS; kind++)
        set(&ratios, kind, NAN, NULL);
    bool has_any = false;
    for (size_t i = 0; i < G_N_ELEMENTS(quotients); i++)
        if (event_is_kind(event->name, quotients[i].event))
            has_any |=
                set(&ratios, quotients[i].kind,
                    quotient_of(event, events_find_peer(events, quotients[i].divisor, event->name)),
                    quotients[i].words);

    const Event *instructions = events_find_peer(events, "instructions", event->name);
    double per_ns = share_of(event->count, counts->cpu_ns > 0 ? counts->cpu_ns : event->enabled_ns);
    if (event_counts_time(event))
        set(&ratios, RATIO_CPUS,
            g_str_equal(event->name, "wall-clock") ? NAN
                                                   : share_of(event->count, counts->elapsed_ns),
            "CPUs busy");
    else if (event_is_kind(event->name, "cycles") || event_is_kind(event->name, "ref-cycles"))
        set(&ratios, RATIO_GHZ, event->problem || event->includes_idle ? NAN : per_ns, "GHz");
    else if (event->is_of_hardware && instructions && instructions != event)
        set(&ratios, RATIO_PER_THOUSAND, 1000 * quotient_of(event, instructions),
            strstr(event->name, "misses") ? RATIO_MPKI : "per 1,000 instructions");
    else if (!has_any)
        set(&ratios, RATIO_PER_SECOND, 1e9 * per_ns, "per CPU second");
    return ratios;
}

Figure ratio_figure(RatioKind kind, double value)
{
    if (kind == RATIO_MISS_RATE || kind == RATIO_SHARE)
        return units_share(value);
    return value >= 1000 ? units_compact(llround(fmin(value, 9e18))) : units_ratio(value);
}
