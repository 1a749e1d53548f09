/* Folded stacks do not say what their weights measure. This makes times of them. */
#pragma once

#include "import/import.h"

typedef struct {
    double weight;
    uint32_t stack_id;
} FoldedLine;

/* Writes the totals of the FoldedLines, and a warning if the unit was assumed. Tells `run` the
 * grade and rate. */
bool folded_write_weights(const GArray *lines, const ImportOptions *options, StoreRun *run,
                          StoreWriter *writer, GError **error);
