/* The warnings about a race. */
#include <math.h>

#include "analysis/table.h"
#include "race/standings.h"

#define NOTABLE_OTHERS 0.2
#define NOTABLE_STEAL 0.05
#define NOTABLE_SPREAD 1.15 /* the upper quartile over the lower */
#define NOTABLE_DRIFT 1.05
#define WIDE_INTERVAL 1.1

static void warn_of_length(const Race *race, GPtrArray *warnings)
{
    unsigned rounds = race_rounds(race), least = interval_least_count(race_risk(race));
    if (race->signal)
        messages_add(warnings, "Interrupted: the figures are of the runs that had ended.");
    if (race->count > 1 && rounds < least)
        messages_add(warnings,
                     "To tell a difference from chance takes %u runs of each command, and there %s "
                     "%u.",
                     least, rounds == 1 ? "was" : "were", rounds);
}

static void warn_of_machine(const Race *race, GPtrArray *warnings)
{
    if (race->others_share >= NOTABLE_OTHERS)
        messages_add(warnings,
                     "The machine is noisy: other processes took %.0f%% of its CPU time, so times "
                     "may be too long. Stop them, or go by the CPU time.",
                     race->others_share * 100);
    if (race->stolen_share >= NOTABLE_STEAL)
        messages_add(warnings,
                     "The machine is noisy: its hypervisor took %.0f%% of its CPU time, so times "
                     "may be too long. Try later, or on a machine of your own.",
                     race->stolen_share * 100);
}

/* These two name only the worst command, since the cause is mostly common to all. */

static void warn_of_spread(const Standings *standings, GPtrArray *warnings)
{
    const Race *race = standings->race;
    unsigned worst = 0;
    double widest = 0;
    for (unsigned i = 0; i < race->count; i++) {
        double spread =
            share_of(standings->of[i].upper_quartile_ns, standings->of[i].lower_quartile_ns);
        if (spread > widest) {
            widest = spread;
            worst = i;
        }
    }
    if (widest >= NOTABLE_SPREAD)
        messages_add(warnings, "The runs are noisy: the middle half of %s's took from %s to %s.",
                     race->entrants[worst].name,
                     units_time(standings->of[worst].lower_quartile_ns).text,
                     units_time(standings->of[worst].upper_quartile_ns).text);
}

static void warn_of_drift(const Race *race, GPtrArray *warnings)
{
    const Entrant *worst = NULL;
    double surest = NOTABLE_DRIFT, factor = 1;
    for (const Entrant *entrant = race->entrants; entrant < race->entrants + race->count;
         entrant++) {
        Interval drift = race_drift(race, entrant);
        double at_least = fmax(drift.low, 1 / drift.high);
        if (drift.confidence > 0.9 && at_least > surest) {
            surest = at_least;
            factor = drift.centre;
            worst = entrant;
        }
    }
    if (worst)
        messages_add(warnings,
                     "Times drifted: %s's later runs took %.0f%% %s than its earlier ones. If the "
                     "machine is not the cause, %s.",
                     worst->name, fabs(factor - 1) * 100, factor > 1 ? "more" : "less",
                     factor > 1 ? "undo what a run leaves behind with --prepare"
                                : "let caches fill with a larger --warmup");
}

static void warn_of_entrant(const Entrant *entrant, const Standing *standing, GPtrArray *warnings)
{
    if (standing->failures)
        messages_add(warnings, "%s failed in %s of its %s runs, and those are counted too.",
                     entrant->name, units_count(standing->failures).text,
                     units_count(entrant->laps->len).text);
    Interval ratio = standing->ratio;
    if (standing->outcome == OUTCOME_NO_DIFFERENT && ratio.high / ratio.low > WIDE_INTERVAL)
        messages_add(warnings,
                     "The noise could hide a difference of %.0f%% in %s. Four times the --runs "
                     "would about halve that.",
                     fmax(ratio.high - 1, 1 - ratio.low) * 100, entrant->name);
}

void standings_warn(const Standings *standings, GPtrArray *warnings)
{
    const Race *race = standings->race;
    warn_of_length(race, warnings);
    if (standings->shell_ns && !standings->is_net_of_shell && race_rounds(race) > 0)
        messages_add(warnings,
                     "The times include the %s that %s takes to start, since a command is too "
                     "brief to take that off. Give it more work, or do without the shell.",
                     units_time(standings->shell_ns).text, race->shell.command);
    warn_of_machine(race, warnings);
    warn_of_spread(standings, warnings);
    warn_of_drift(race, warnings);
    for (unsigned i = 0; i < race->count; i++)
        warn_of_entrant(&race->entrants[i], &standings->of[i], warnings);
}
