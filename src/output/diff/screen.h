/* A diff for a person: the verdict, the changes, and how far to trust them. */
#pragma once

#include <stdio.h>

#include "analysis/diff/diff.h"

/* Shows the first `top` rows; with 0, the marked ones that fit a screen. */
void output_diff_screen(const Diff *diff, Grouping grouping, unsigned top, FILE *out);

/* Only the program's own regions, of which the other screen has the first few. */
void output_diff_regions(const Diff *diff, unsigned top, FILE *out);
