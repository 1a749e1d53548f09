/* What makes two sides hard to compare. */
#pragma once

#include "analysis/diff/diff.h"

/* Adds to the diff's warnings: how the runs differ, how functions were matched, and what each run
 * warns of by itself. */
bool cautions_collect(Diff *diff, GError **error);
