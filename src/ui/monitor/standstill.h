/* Deciding from the board that a job has stalled. */
#pragma once

#include "analysis/stall/stall.h"
#include "cluster/front/board.h"

/* NULL unless some ranks have waited for `patience_ns`, and either they are deadlocked or no rank
 * has got anything done in that time. The board must be locked. */
Stall *standstill_find(const BoardWorld *world, int64_t now_ns, int64_t patience_ns);
