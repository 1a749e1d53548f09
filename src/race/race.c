#include "race/race.h"

#include <math.h>

#include "race/words.h"

#define RISK 0.01

static GArray *laps_new(void)
{
    return g_array_new(false, false, sizeof(Lap));
}

static bool any_needs_shell(char **commands)
{
    for (; *commands; commands++) {
        g_auto(GStrv) words = words_without_shell(*commands);
        if (!words)
            return true;
    }
    return false;
}

Race *race_new(const RaceEntries *entries)
{
    Race *race = g_new0(Race, 1);
    race->count = g_strv_length(entries->commands);
    /* All go through the shell or none, so that its cost cannot pass for a difference. */
    bool uses_shell = entries->shell || any_needs_shell(entries->commands);
    const char *shell = entries->shell ?: WORDS_USUAL_SHELL;
    race->shell = (Entrant){.name = g_strdup("the shell"),
                            .command = shell,
                            .words = uses_shell ? words_for_shell(shell, "") : NULL,
                            .laps = laps_new()};
    unsigned named = entries->names ? g_strv_length(entries->names) : 0;
    for (unsigned i = 0; i < race->count; i++) {
        const char *command = entries->commands[i];
        const char *prepare =
            entries->prepares ? entries->prepares[entries->prepares[1] ? i : 0] : NULL;
        race->entrants[i] = (Entrant){
            .name = i < named ? g_strdup(entries->names[i]) : g_strdup_printf("%c", 'A' + i),
            .command = command,
            .prepare = prepare,
            .words = uses_shell ? words_for_shell(shell, command) : words_without_shell(command),
            .prepare_words = prepare ? words_for_shell(shell, prepare) : NULL,
            .laps = laps_new(),
        };
    }
    return race;
}

static void entrant_clear(Entrant *entrant)
{
    g_free(entrant->name);
    g_strfreev(entrant->words);
    g_strfreev(entrant->prepare_words);
    g_array_unref(entrant->laps);
}

void race_free(Race *race)
{
    for (unsigned i = 0; i < race->count; i++)
        entrant_clear(&race->entrants[i]);
    entrant_clear(&race->shell);
    g_free(race);
}

unsigned race_rounds(const Race *race)
{
    unsigned rounds = G_MAXUINT;
    for (unsigned i = 0; i < race->count; i++)
        rounds = MIN(rounds, race->entrants[i].laps->len);
    return rounds;
}

double race_risk(const Race *race)
{
    return RISK / MAX(race->count - 1, 1);
}

int64_t timing_wall_ns(const Timing *timing)
{
    return timing->wall_ns;
}

int64_t timing_cpu_ns(const Timing *timing)
{
    return timing->user_ns + timing->system_ns;
}

static Interval ratio_of(const Lap *laps, const Lap *others, unsigned count, TimeOf *time_of,
                         double less_ns, double risk)
{
    g_autoptr(GArray) logs = g_array_sized_new(false, false, sizeof(double), count);
    for (unsigned i = 0; i < count; i++) {
        double value = log(fmax((double)time_of(&laps[i].timing) - less_ns, 1) /
                           fmax((double)time_of(&others[i].timing) - less_ns, 1));
        g_array_append_val(logs, value);
    }
    Interval interval = interval_of(logs, risk);
    return (Interval){exp(interval.centre), exp(interval.low), exp(interval.high),
                      interval.confidence};
}

Interval race_ratio(const Race *race, const Entrant *entrant, TimeOf *time_of, double less_ns)
{
    return ratio_of((Lap *)entrant->laps->data, (Lap *)race->entrants[0].laps->data,
                    race_rounds(race), time_of, less_ns, race_risk(race));
}

Interval race_drift(const Race *race, const Entrant *entrant)
{
    const Lap *laps = (Lap *)entrant->laps->data;
    unsigned half = entrant->laps->len / 2;
    return ratio_of(half ? laps + half : laps, laps, half, timing_wall_ns, 0, race_risk(race));
}
