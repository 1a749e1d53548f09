#include "analysis/system/cpu_time.h"
#include "analysis/view.h"

static const Column columns[] = {
    {"cpu", COLUMN_ID, "CPU", false},
    {"busy_share", COLUMN_BAR, "Busy", false},
    {"user_ns", COLUMN_TIME, "User", false},
    {"kernel_ns", COLUMN_TIME, "Kernel", false},
    {"hard_interrupt_ns", COLUMN_TIME, "Hard IRQ", false},
    {"soft_interrupt_ns", COLUMN_TIME, "Soft IRQ", false},
    {"idle_ns", COLUMN_TIME, "Idle", false},
    {"elsewhere_ns", COLUMN_TIME, "Elsewhere", true},
    {"not_sampled_ns", COLUMN_TIME, "Not sampled", true},
    {"unrecorded_ns", COLUMN_TIME, "Unrecorded", true},
    {0},
};

static bool fill(const Query *query, Table *table, GError **error)
{
    const Result *result = query->selection->result;
    g_autoptr(GArray) times = cpu_times(result, error);
    if (!times)
        return false;
    if (times->len == 0) {
        messages_add(table->warnings, "This result has no times by CPU: record with `dwell run "
                                      "--system`, or --cgroup.");
        return true;
    }
    if (selection_is_filtered(query->selection))
        messages_add(table->warnings, "The CPUs' times are those of the whole recording: filters "
                                      "do not apply to them.");
    for (unsigned i = 0; i < times->len; i++) {
        const CpuTime *time = &g_array_index(times, CpuTime, i);
        const int64_t *ns = time->ns;
        TABLE_ADD(table, {.integer = time->cpu}, {.real = cpu_time_busy_share(time)},
                  {.integer = ns[CPU_USER]}, {.integer = ns[CPU_KERNEL]},
                  {.integer = ns[CPU_HARD_INTERRUPT]}, {.integer = ns[CPU_SOFT_INTERRUPT]},
                  {.integer = ns[CPU_IDLE]}, {.integer = ns[CPU_ELSEWHERE]},
                  {.integer = ns[CPU_NOT_SAMPLED]}, {.integer = ns[CPU_UNRECORDED]});
    }
    messages_add(table->notes, "The row without a number is all CPUs together.%s",
                 result->run.cgroup ? " Elsewhere is idle time, or work outside the control group."
                                    : "");
    return true;
}

const View view_cpus = {
    .name = "cpus",
    .purpose = "each CPU's user, kernel, interrupt and idle time (--system)",
    .columns = columns,
    .fill = fill,
};
