#include "timing/harness/pmu.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <math.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static const uint64_t CONFIGS[PMU_EVENTS] = {
    [PMU_CYCLES] = PERF_COUNT_HW_CPU_CYCLES,
    [PMU_INSTRUCTIONS] = PERF_COUNT_HW_INSTRUCTIONS,
    [PMU_BRANCH_MISSES] = PERF_COUNT_HW_BRANCH_MISSES,
    [PMU_CACHE_MISSES] = PERF_COUNT_HW_CACHE_MISSES,
};

static int open_event(int event, int leader)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = PERF_TYPE_HARDWARE,
        .config = CONFIGS[event],
        .read_format =
            PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = leader < 0,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    return syscall(SYS_perf_event_open, &attributes, 0, -1, leader, PERF_FLAG_FD_CLOEXEC);
}

static const char *explain(int error)
{
    switch (error) {
    case EACCES:
    case EPERM:
    case ENOSYS:
        return "perf events are denied here; see `dwell doctor`";
    case ENOENT:
    case ENODEV:
    case EOPNOTSUPP:
        return "this machine has no PMU, or its hypervisor hides it";
    case EMFILE:
    case ENFILE:
        return "too many files are open";
    default:
        return "the kernel refused the events; see `dwell doctor`";
    }
}

void pmu_init(Pmu *pmu)
{
    *pmu = (Pmu){0};
    for (int event = 0; event < PMU_EVENTS; event++) {
        int descriptor = open_event(event, pmu->members > 0 ? pmu->descriptors[0] : -1);
        if (descriptor >= 0) {
            pmu->descriptors[pmu->members] = descriptor;
            pmu->events[pmu->members++] = event;
        }
    }
    if (pmu->members > 0)
        ioctl(pmu->descriptors[0], PERF_EVENT_IOC_ENABLE, 0);
    else
        pmu->absence = explain(errno);
}

void pmu_deinit(Pmu *pmu)
{
    while (pmu->members > 0)
        close(pmu->descriptors[--pmu->members]);
}

void pmu_read(const Pmu *pmu, PmuReading *reading)
{
    if (pmu->members == 0 || read(pmu->descriptors[0], reading, sizeof *reading) <= 0)
        reading->members = 0;
}

void pmu_subtract(const Pmu *pmu, const PmuReading *before, const PmuReading *after,
                  double counts[PMU_EVENTS])
{
    for (int event = 0; event < PMU_EVENTS; event++)
        counts[event] = NAN;
    bool whole = before->members > 0 && after->members > 0 &&
                 after->enabled_ns - before->enabled_ns == after->running_ns - before->running_ns;
    for (int member = 0; whole && member < pmu->members; member++)
        counts[pmu->events[member]] = after->counts[member] - before->counts[member];
}
