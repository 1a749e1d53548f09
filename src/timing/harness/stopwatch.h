/* Times one turn of a benchmark, and tells whether the scheduler disturbed it. */
#pragma once

#include <stdbool.h>

#include "timing/harness/pmu.h"

typedef enum {
    UNDISTURBED,
    BLOCKED,
    PREEMPTED,
    MIGRATED,
    FATES
} Fate;

typedef struct {
    Fate fate;
    double ns;
    double cpu_ns; /* with the cost of some system calls */
    double counts[PMU_EVENTS];
} Lap;

static inline bool lap_lost_its_cpu(const Lap *lap)
{
    return lap->fate == PREEMPTED || lap->fate == MIGRATED;
}

typedef struct {
    long voluntary_switches, forced_switches;
    int cpu;
    uint64_t cpu_ns;
} ThreadState;

typedef struct {
    bool uses_cycles; /* or else the monotonic clock */
    double tick_ns;
    Pmu pmu;
    ThreadState thread_at_start;
    PmuReading pmu_at_start;
    uint64_t ticks_at_start;
} Stopwatch;

void stopwatch_init(Stopwatch *watch, bool skip_pmu);
void stopwatch_deinit(Stopwatch *watch);

void stopwatch_start(Stopwatch *watch);
/* Leaves errno alone, as stopwatch_start does. */
void stopwatch_stop(const Stopwatch *watch, Lap *lap);
