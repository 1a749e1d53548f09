#include "record/hardware/hardware_source.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
HardwareSource *hardware_source_new(Tasks *tasks, KernelSource *kernel, const PerfAccess *access,
                                    const Analyses *analyses, int64_t period_ns, GError **error)
{
    return g_malloc(1);
}

void hardware_source_free(HardwareSource *source)
{
    g_free(source);
}

void hardware_source_settle(HardwareSource *source, bool last)
{
}

int64_t hardware_source_pace(HardwareSource *source, int64_t now_ns)
{
    return INT64_MAX;
}
