/* Finds out what the kernel will take, by opening the events for Dwell itself. */
#pragma once

#include "record/hardware/counter.h"

/* Leaves each Counter with a problem, or with a description and a leader that are known to work.
 * It gives up precision, then the group, then samples, each only if it must. */
void trial_settle(GPtrArray *counters, const Pmus *pmus);
