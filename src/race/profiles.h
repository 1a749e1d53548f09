/* Why a race's commands differ: `dwell run` of each, and then `dwell diff`. */
#pragma once

#include <stdio.h>

#include "race/standings.h"

/* Keeps the results in a new folder, and writes each command's diff against the first, or a lone
 * command's summary. Fails as the timekeeper does. */
bool profiles_explain(Race *race, const Standings *standings, bool leaves_runtimes, FILE *out,
                      GError **error);
