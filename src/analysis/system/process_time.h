/* CPU time by process, in the program's own code and in the kernel. */
#pragma once

#include "analysis/selection.h"

/* A process that calls exec has one for each program that it ran. */
typedef struct {
    uint32_t process_id;
    int64_t threads;
    Weight all;
    int64_t kernel_ns; /* STORE_UNKNOWN if the recording could not tell that from the rest */
    int64_t not_sampled_ns;
} ProcessTime;

/* The ProcessTimes of those that have any selected time, busiest first. */
GArray *process_times(const Selection *selection, GError **error);

static inline int64_t process_user_ns(const ProcessTime *time)
{
    if (time->kernel_ns == STORE_UNKNOWN)
        return STORE_UNKNOWN;
    return time->all.amount - time->kernel_ns - time->not_sampled_ns;
}
