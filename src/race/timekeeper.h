/* Runs a race's commands on this machine, with a progress bar. */
#pragma once

#include "race/rounds.h"

/* These fail at the first command that does, with its output. They fail with no error if a signal
 * cuts them short, and put that in the race. */

bool timekeeper_race(Race *race, RaceLength length, GError **error);

/* A run outside the race: other words in place of an entrant's own, after its prepare step. */
typedef struct {
    const Entrant *entrant;
    GStrv words;
} ExtraRun;

/* From an array of those, which holds whole rounds. */
bool timekeeper_run_extras(Race *race, const char *stage, const GArray *extras, GError **error);
