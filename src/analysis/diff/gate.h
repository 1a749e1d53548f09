/* `--fail-above`: whether a diff clears a limit. docs/diff.md gives the rule. */
#pragma once

#include "analysis/diff/diff.h"

/* `limit` is a fraction. Sets `reason`, which the caller frees, either way. */
bool gate_passes(const Diff *diff, double limit, char **reason);
