/* The calling thread's part in an OpenMP team, whichever the runtime. */
#pragma once

#include "agent/wait.h"

typedef struct {
    const void *region; /* the innermost one's code; NULL outside any */
    Wait barrier;       /* its serial is 0 unless the thread is waiting there */
} OmpMember;

extern AGENT_THREAD_LOCAL OmpMember omp_member;

/* In the thread that starts a region: the first wakes the parked workers, the second parks them. */
void omp_region_begin(const void *region);
void omp_region_end(const void *region, int64_t since_ns, int threads);

/* Where the runtime itself leads the thread to the barrier, the wait is shown in the region. */
typedef enum {
    OMP_FROM_PROGRAM,
    OMP_FROM_RUNTIME,
} OmpArrival;

void omp_barrier_arrive(OmpArrival arrival);

/* A worker leaves a region's last barrier only when the next region starts, having been parked
 * meanwhile. Returns whether the thread was waiting. */
bool omp_barrier_leave(void);
