/* From Linux 6.3 on, and still in 6.12, the software events that sample one and the same occurrence
 * all get the id of the first. By 7.3, each has its own again. */
#pragma once

#include "record/kernel/probe.h"

/* On such a kernel, takes away the samples of each Counter whose occurrences an earlier one
 * samples, or a Probe does, and warns of it. */
void rivals_settle(GPtrArray *counters, const GPtrArray *probes, Profile *profile);
