#pragma once

#include "analysis/selection.h"

/* Whether the running threads were counted. Appends what to know of the counts, or why there are
 * none. */
bool concurrency_require(const Selection *selection, GPtrArray *warnings);
