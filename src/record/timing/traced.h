/* How the patcher has a function timed. */
#pragma once

#include "record/agent/collector.h"

/* `timing` is the collector of WIRE_FAMILY_TIMING, and `address` the function's link-time one.
 * Returns its number for probe_order, which is the same in every process. If it cannot be timed it
 * returns -1 and warns, and the function is only to be counted. */
int timing_admit(Collector *timing, const Module *module, uint64_t address, uint64_t size,
                 const char *name);
