/* What a debugger reads, writes and breaks on. Like the API, it never changes. */
#pragma once

#include <stdint.h>

enum {
    REGION_BUDGET_LIMIT = 16,
};

typedef struct {
    int64_t ns;
    char name[256]; /* empty for every region */
} RegionBudget;

/* dwell.h reads the first member. */
typedef struct dwell_region_control_ {
    /* The library clears it when it finds no use for regions. Set it along with a budget. */
    _Atomic uint32_t is_awake;
    uint32_t budget_count;
    int64_t stopped_ns; /* all the time for which the debugger has stopped the process */
    RegionBudget budgets[REGION_BUDGET_LIMIT];
} RegionControl;

extern RegionControl dwell_region_control;

/* Called at the end of a region that took longer than a budget, less the time stopped. */
void dwell_region_over_budget(const char *name, int64_t ns, int64_t budget_ns);
