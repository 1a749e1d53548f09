/* The calling thread's hardware events in user mode, counted as one group. */
#pragma once

#include <stdint.h>

enum {
    PMU_CYCLES,
    PMU_INSTRUCTIONS,
    PMU_BRANCH_MISSES,
    PMU_CACHE_MISSES,
    PMU_EVENTS
};

typedef struct {
    int members;
    int descriptors[PMU_EVENTS];
    int events[PMU_EVENTS];
    const char *absence; /* why there are no members */
} Pmu;

/* As the kernel writes it. */
typedef struct {
    uint64_t members, enabled_ns, running_ns;
    uint64_t counts[PMU_EVENTS];
} PmuReading;

/* Opens those events that it can. */
void pmu_init(Pmu *pmu);
void pmu_deinit(Pmu *pmu);

void pmu_read(const Pmu *pmu, PmuReading *reading);

/* By event. NaN for one that was not counted all the while. */
void pmu_subtract(const Pmu *pmu, const PmuReading *before, const PmuReading *after,
                  double counts[PMU_EVENTS]);
