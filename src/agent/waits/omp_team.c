#include "agent/waits/omp_team.h"

AGENT_THREAD_LOCAL OmpMember omp_member;

void omp_region_begin(const void *region)
{
    if (hook_is_wanted(WIRE_THREADING))
        wait_release(WAIT_PARKED, (uintptr_t)region, true);
}

void omp_region_end(const void *region, int64_t since_ns, int threads)
{
    if (hook_is_wanted(WIRE_THREADING))
        wait_region_ended(region, since_ns, threads);
}

void omp_barrier_arrive(OmpArrival arrival)
{
    if (!omp_member.region || !wait_is_wanted())
        return;
    omp_member.barrier =
        (Wait){WAIT_OMP_BARRIER, (uintptr_t)omp_member.region, hook_locate(omp_member.region),
               .is_in_made_at = arrival == OMP_FROM_RUNTIME};
    wait_begin(&omp_member.barrier);
    wait_is_covered = true;
}

bool omp_barrier_leave(void)
{
    if (omp_member.barrier.serial == 0)
        return false;
    wait_is_covered = false;
    wait_end(&omp_member.barrier, (WaitOutcome){0});
    omp_member.barrier.serial = 0;
    return true;
}
