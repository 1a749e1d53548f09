/* A race's standings, for a person or a script. */
#pragma once

#include "output/report.h"
#include "race/standings.h"

/* A row for each command, or else for each run. */
void answer_write(const Standings *standings, bool lists_runs, const TableFormat *format,
                  FILE *out);
