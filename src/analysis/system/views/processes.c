#include "analysis/mpi/ranks.h"
#include "analysis/system/process_time.h"
#include "analysis/view.h"

static const Column columns[] = {
    {"pid", COLUMN_ID, "PID", false},
    {"process", COLUMN_TEXT, "Process", false},
    {"cpu_ns", COLUMN_TIME, "CPU", false},
    {"cpu_share", COLUMN_SHARE, "Share", false},
    {"user_ns", COLUMN_TIME, "User", false},
    {"kernel_ns", COLUMN_TIME, "Kernel", false},
    {"not_sampled_ns", COLUMN_TIME, "Not sampled", true},
    {"threads", COLUMN_COUNT, "Threads", true},
    {"samples", COLUMN_COUNT, "Samples", true},
    {"start_ns", COLUMN_TIME, "Start", true},
    {"rank", COLUMN_ID, "Rank", false},
    {0},
};

static bool fill(const Query *query, Table *table, GError **error)
{
    const Result *result = query->selection->result;
    g_autoptr(GArray) times = process_times(query->selection, error);
    if (!times)
        return false;
    g_autofree const StoreRank **ranks = ranks_by_process(result);
    for (unsigned i = 0; i < times->len; i++) {
        const ProcessTime *time = &g_array_index(times, ProcessTime, i);
        const StoreProcess *process = &result->processes[time->process_id];
        TABLE_ADD(table, {.integer = process->pid}, {.text = process->name},
                  {.integer = time->all.amount}, share_cell(query, time->all.amount),
                  {.integer = process_user_ns(time)}, {.integer = time->kernel_ns},
                  {.integer = time->not_sampled_ns}, {.integer = time->threads},
                  samples_cell(query, time->all), {.integer = process->start_ns},
                  {.integer = rank_number(ranks[time->process_id])});
        if (i == 0 && time->kernel_ns == STORE_UNKNOWN)
            messages_add(table->notes, "To tell user from kernel time, record with `sudo dwell run "
                                       "--sampler kernel`.");
    }
    timeless_warn_of_threads(result, table->warnings);
    return true;
}

const View view_processes = {
    .name = "processes",
    .purpose = "CPU time in each process: its own code, and the kernel",
    .columns = columns,
    .fill = fill,
};
