/* What takes the steps of all ranks: one clock, whole messages, and who waited for whom. */
#pragma once

#include "cluster/merge/part.h"
#include "store/writer.h"

/* Sets each part's `clock`, and the fields of its `node` that say how that was found. It needs
 * only the parts' results. */
bool match_align_clocks(MergePart *parts, size_t count, GError **error);

/* Writes the parts' steps, and the messages, waits and delays that come of them. Sets the counts of
 * unmatched and early messages in `run`. */
bool match_steps(const MergePart *parts, size_t count, StoreWriter *writer, StoreRun *run,
                 GError **error);
