/* -a hardware: samples and counts of the processor's and the kernel's events. */
#pragma once

#include "record/kernel/kernel_source.h"

typedef struct HardwareSource HardwareSource;

/* Before anything is followed. `kernel` is NULL where perf events are denied. Events that cannot be
 * had become counters with a problem; it fails only for a name that means nothing. */
HardwareSource *hardware_source_new(Tasks *tasks, KernelSource *kernel, const PerfAccess *access,
                                    const Analyses *analyses, int64_t period_ns, GError **error);
void hardware_source_free(HardwareSource *source);

/* Their ids are from 1 to this. */
uint32_t hardware_source_counter_count(const HardwareSource *source);

/* After each drain. Returns how long the next may wait. */
int64_t hardware_source_pace(HardwareSource *source, int64_t now_ns);

/* Puts the counts so far into the batch. */
void hardware_source_settle(HardwareSource *source, bool last);
