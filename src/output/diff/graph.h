/* A diff as a flame graph. */
#pragma once

#include <stdio.h>

#include "analysis/diff/diff.h"

void output_diff_graph(const Diff *diff, FILE *out);
