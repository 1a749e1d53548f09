/* Commands that are timed against each other, and the times that they took. */
#pragma once

#include <stdbool.h>

#include "race/interval.h"
#include "race/starter.h"

#define RACE_MOST_COMMANDS 26
#define RACE_MOST_ROUNDS 1000000

typedef struct {
    Timing timing;
    unsigned turn; /* in its round, from 1 */
} Lap;

typedef struct {
    char *name;
    const char *command, *prepare; /* as typed; the second may be NULL */
    GStrv words, prepare_words;
    GArray *laps; /* of Lap, one for each round */
} Entrant;

typedef struct {
    Entrant entrants[RACE_MOST_COMMANDS]; /* each is set against the first */
    unsigned count;
    Entrant shell; /* with nothing to do; it has no words unless the commands go through it */
    bool ignores_failures;
    unsigned warmups;
    int signal; /* that cut the race short, or 0 */
    /* Of all CPUs' time during the race; 0 if it was too brief to tell. */
    double others_share, stolen_share;
} Race;

/* As typed; each list ends with NULL. They must outlive the race. */
typedef struct {
    char **commands;
    char **names;    /* for the first commands, or NULL */
    char **prepares; /* one for all, one for each, or NULL */
    char *shell;     /* NULL for none, unless a command needs it */
} RaceEntries;

Race *race_new(const RaceEntries *entries);
void race_free(Race *race);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Race, race_free)

static inline const Timing *entrant_timing(const Entrant *entrant, unsigned round)
{
    return &g_array_index(entrant->laps, Lap, round).timing;
}

/* Those that every command has finished. */
unsigned race_rounds(const Race *race);

/* The chance that one comparison's interval misses. All comparisons share 1%. */
double race_risk(const Race *race);

typedef int64_t TimeOf(const Timing *timing);
TimeOf timing_wall_ns, timing_cpu_ns;

/* How many times as long as the first command another takes, round by round, once `less_ns` is
 * taken off every run. */
Interval race_ratio(const Race *race, const Entrant *entrant, TimeOf *time_of, double less_ns);

/* Likewise, a command's later half of runs against its earlier half. */
Interval race_drift(const Race *race, const Entrant *entrant);
