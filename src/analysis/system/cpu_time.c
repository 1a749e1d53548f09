#include "analysis/system/cpu_time.h"

#include <math.h>

#include "analysis/units.h"
#include "store/system_tables.h"

static CpuTime split(const StoreCpuTime *row, bool is_whole_system)
{
    bool is_sampled = row->user_ns != STORE_UNKNOWN;
    return (CpuTime){
        row->cpu,
        {
            [CPU_USER] = is_sampled ? row->user_ns : 0,
            [CPU_KERNEL] = is_sampled ? row->task_ns - row->user_ns : 0,
            [CPU_NOT_SAMPLED] = is_sampled ? 0 : row->task_ns,
            [CPU_HARD_INTERRUPT] = row->hard_interrupt_ns,
            [CPU_SOFT_INTERRUPT] = row->soft_interrupt_ns,
            [CPU_IDLE] = is_whole_system ? row->idle_ns : STORE_UNKNOWN,
            [CPU_ELSEWHERE] = is_whole_system ? STORE_UNKNOWN : row->idle_ns,
            [CPU_UNRECORDED] = row->unrecorded_ns,
        },
    };
}

GArray *cpu_times(const Result *result, GError **error)
{
    g_autoptr(GArray) rows = result_read_cpu_times(result, error);
    if (!rows)
        return NULL;
    GArray *times = g_array_new(false, false, sizeof(CpuTime));
    CpuTime all = {.cpu = STORE_UNKNOWN};
    for (CpuUse use = 0; use < CPU_USES; use++)
        all.ns[use] = STORE_UNKNOWN;
    for (unsigned i = 0; i < rows->len; i++) {
        CpuTime time = split(&g_array_index(rows, StoreCpuTime, i), !result->run.cgroup);
        g_array_append_val(times, time);
        for (CpuUse use = 0; use < CPU_USES; use++)
            if (time.ns[use] != STORE_UNKNOWN)
                all.ns[use] = MAX(all.ns[use], 0) + time.ns[use];
    }
    if (rows->len > 0)
        g_array_append_val(times, all);
    return times;
}

static int64_t sum_before(const CpuTime *time, CpuUse end)
{
    int64_t ns = 0;
    for (CpuUse use = 0; use < end; use++)
        ns += MAX(time->ns[use], 0);
    return ns;
}

double cpu_time_share(const CpuTime *time, CpuUse use)
{
    return time->ns[use] < 0 ? NAN : share_of(time->ns[use], sum_before(time, CPU_USES));
}

double cpu_time_busy_share(const CpuTime *time)
{
    return share_of(sum_before(time, CPU_IDLE), sum_before(time, CPU_USES));
}
