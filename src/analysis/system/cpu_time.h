/* How the CPUs spent their time, in a recording of the whole system or of a control group. */
#pragma once

#include "store/reader.h"

/* What was not measured is STORE_UNKNOWN. The rest adds up to the elapsed time. */
typedef enum {
    CPU_USER,
    CPU_KERNEL,
    CPU_NOT_SAMPLED, /* tasks' time, on a CPU that had no sample to say of which kind */
    CPU_HARD_INTERRUPT,
    CPU_SOFT_INTERRUPT,
    CPU_IDLE,
    CPU_ELSEWHERE, /* idle, or at work for others than the control group */
    CPU_UNRECORDED,
    CPU_USES,
} CpuUse;

typedef struct {
    int64_t cpu; /* STORE_UNKNOWN for all of them together */
    int64_t ns[CPU_USES];
} CpuTime;

/* A CpuTime for each CPU, and a last one for them all; none in the result of a program. */
GArray *cpu_times(const Result *result, GError **error);

/* The share of one use, and of all those before CPU_IDLE; NAN if unknown. */
double cpu_time_share(const CpuTime *time, CpuUse use);
double cpu_time_busy_share(const CpuTime *time);
