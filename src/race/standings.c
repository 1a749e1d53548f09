#include "race/standings.h"

#include <math.h>

/* Less than this may be no more than the length of a name, or where the code lies in memory. */
#define LEAST_DIFFERENCE 0.005
/* The start-up is an estimate, and must not be most of what it is taken from. */
#define LEAST_TIMES_SHELL 2

typedef struct {
    double wall_ns, cpu_ns;
} Deduction;

static GArray *sorted_times(const Entrant *entrant, TimeOf *time_of, double less_ns)
{
    GArray *times = g_array_sized_new(false, false, sizeof(double), entrant->laps->len);
    for (unsigned i = 0; i < entrant->laps->len; i++) {
        double ns = fmax((double)time_of(entrant_timing(entrant, i)) - less_ns, 0);
        g_array_append_val(times, ns);
    }
    values_sort(times);
    return times;
}

static double median_time(const Entrant *entrant, TimeOf *time_of, double less_ns)
{
    g_autoptr(GArray) times = sorted_times(entrant, time_of, less_ns);
    return times->len ? values_quantile(times, 0.5) : 0;
}

static Standing standing_of(const Entrant *entrant, Deduction less)
{
    unsigned runs = entrant->laps->len;
    if (runs == 0)
        return (Standing){0, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1};
    g_autoptr(GArray) times = sorted_times(entrant, timing_wall_ns, less.wall_ns);
    Standing standing = {
        .wall_ns = llround(values_quantile(times, 0.5)),
        .min_ns = llround(values_quantile(times, 0)),
        .lower_quartile_ns = llround(values_quantile(times, 0.25)),
        .upper_quartile_ns = llround(values_quantile(times, 0.75)),
        .max_ns = llround(values_quantile(times, 1)),
    };
    double mean = 0, squares = 0, user_ns = 0, cpu_ns = 0;
    for (unsigned i = 0; i < runs; i++) {
        double time = g_array_index(times, double, i), step = time - mean;
        mean += step / (i + 1);
        squares += step * (time - mean);
        const Timing *timing = entrant_timing(entrant, i);
        user_ns += (double)timing->user_ns;
        cpu_ns += (double)timing_cpu_ns(timing);
        standing.peak_bytes = MAX(standing.peak_bytes, timing->peak_bytes);
        standing.failures += timing->status != 0;
    }
    standing.mean_ns = llround(mean);
    standing.stddev_ns = runs > 1 ? llround(sqrt(squares / (runs - 1))) : -1;
    /* The kernel measures their sum, but splits it by ticks, of which a brief run sees none. */
    double median_cpu_ns = median_time(entrant, timing_cpu_ns, less.cpu_ns);
    standing.user_ns = llround(median_cpu_ns * user_ns / fmax(cpu_ns, 1));
    standing.system_ns = llround(median_cpu_ns) - standing.user_ns;
    return standing;
}

static Outcome outcome_of(const Race *race, Interval ratio)
{
    if (race_rounds(race) < interval_least_count(race_risk(race)))
        return OUTCOME_UNKNOWN;
    return ratio.low >= 1 + LEAST_DIFFERENCE   ? OUTCOME_SLOWER
           : ratio.high < 1 - LEAST_DIFFERENCE ? OUTCOME_FASTER
                                               : OUTCOME_NO_DIFFERENT;
}

Standings standings_of(const Race *race)
{
    Deduction less = {median_time(&race->shell, timing_wall_ns, 0),
                      median_time(&race->shell, timing_cpu_ns, 0)};
    Standings standings = {race, .shell_ns = llround(less.wall_ns)};
    standings.is_net_of_shell = standings.shell_ns > 0;
    for (unsigned i = 0; i < race->count; i++)
        if (median_time(&race->entrants[i], timing_wall_ns, 0) < LEAST_TIMES_SHELL * less.wall_ns)
            standings.is_net_of_shell = false;
    if (!standings.is_net_of_shell)
        less = (Deduction){0};

    for (unsigned i = 0; i < race->count; i++) {
        const Entrant *entrant = &race->entrants[i];
        Standing *standing = &standings.of[i];
        *standing = standing_of(entrant, less);
        if (i == 0) {
            standing->ratio = standing->cpu_ratio = (Interval){1, NAN, NAN, NAN};
            continue;
        }
        standing->ratio = race_ratio(race, entrant, timing_wall_ns, less.wall_ns);
        standing->cpu_ratio = race_ratio(race, entrant, timing_cpu_ns, less.cpu_ns);
        standing->outcome = outcome_of(race, standing->ratio);
    }
    return standings;
}
