/* What the kernel counts for every process anyway, and tells without perf events. */
#pragma once

#include <sys/resource.h>

#include "pmu/event_list.h"

/* Each may be STORE_UNKNOWN. */
typedef struct {
    int64_t user_ns, system_ns;
    int64_t minor_faults, major_faults;
    int64_t switches;
} Usage;

Usage usage_unknown(void);
Usage usage_of_ended(const struct rusage *usage);

/* So far, with the children that it has waited for. */
Usage usage_of_process(pid_t pid);

Usage usage_between(Usage first, Usage last);
int64_t usage_cpu_ns(Usage usage);

/* The count of the software event, if `usage` tells it; else STORE_UNKNOWN. */
int64_t usage_count(Usage usage, const PmuEvent *event);
