/* What a race's times come to. */
#pragma once

#include "race/race.h"

typedef enum {
    OUTCOME_BASELINE,
    OUTCOME_UNKNOWN, /* there were too few rounds */
    OUTCOME_NO_DIFFERENT,
    OUTCOME_SLOWER,
    OUTCOME_FASTER,
} Outcome;

/* Of one command, less the shell's start-up. The figures of one that never ran are negative. */
typedef struct {
    unsigned failures;
    int64_t wall_ns, min_ns, lower_quartile_ns, upper_quartile_ns, max_ns, mean_ns, stddev_ns;
    int64_t user_ns, system_ns, peak_bytes;
    Interval ratio, cpu_ratio; /* to the first command */
    Outcome outcome;
} Standing;

typedef struct {
    const Race *race;
    Standing of[RACE_MOST_COMMANDS];
    int64_t shell_ns; /* its start-up; 0 where there is no shell */
    bool is_net_of_shell;
} Standings;

Standings standings_of(const Race *race);

/* What to know before trusting them. Appends strings that the array then owns. */
void standings_warn(const Standings *standings, GPtrArray *warnings);
