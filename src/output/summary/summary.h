/* The one screen that says where the time went, how far to trust that, and what to run next. */
#pragma once

#include <stdio.h>

#include "analysis/selection.h"

/* Lists at most `top` functions; 0 leaves that to the screen. The command that it suggests repeats
 * `filter`, which is the one that the selection was made with; NULL if the result is not kept,
 * so that no report is suggested. */
void output_summary(const Selection *selection, const Filter *filter, unsigned top, FILE *out);

/* For the whole of a result. Fails only if that cannot be read. */
bool output_summary_of_file(const char *path, FILE *out, GError **error);
