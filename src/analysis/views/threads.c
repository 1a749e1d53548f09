#include "analysis/view.h"

static const Column columns[] = {
    {"pid", COLUMN_ID, "PID", false},
    {"tid", COLUMN_ID, "TID", false},
    {"name", COLUMN_TEXT, "Thread", false},
    {"process", COLUMN_TEXT, "Process", false},
    {"cpu_ns", COLUMN_TIME, "CPU", false},
    {"cpu_share", COLUMN_SHARE, "Share", false},
    {"samples", COLUMN_COUNT, "Samples", true},
    {"start_ns", COLUMN_TIME, "Start", true},
    {"lifetime_ns", COLUMN_TIME, "Lifetime", false},
    {0},
};

/* As far as it falls within the recording. */
static int64_t lifetime_ns(const StoreThread *thread, const StoreRun *run)
{
    int64_t end_ns = thread->end_ns == STORE_UNKNOWN ? run->elapsed_ns : thread->end_ns;
    if (end_ns == STORE_UNKNOWN || thread->start_ns == STORE_UNKNOWN)
        return STORE_UNKNOWN;
    return MAX(end_ns - thread->start_ns, 0);
}

static bool fill(const Query *query, Table *table, G_GNUC_UNUSED GError **error)
{
    const Selection *selection = query->selection;
    const Result *result = selection->result;
    bool lists_idle = !selection->has_range && !selection->matched[FILTER_MODULE] &&
                      !selection->matched[FILTER_FUNCTION];
    for (uint32_t id = 1; id < result->thread_count; id++) {
        const StoreThread *thread = &result->threads[id];
        const StoreProcess *process = &result->processes[thread->process_id];
        Weight weight = selection->by_thread[id];
        if (!selection_admits_thread(selection, id) || (weight_is_zero(weight) && !lists_idle))
            continue;
        TABLE_ADD(table, {.integer = process->pid}, {.integer = thread->tid},
                  {.text = thread->name}, {.text = process->name}, {.integer = weight.cpu_ns},
                  share_cell(query, weight.cpu_ns), {.integer = weight.samples},
                  {.integer = thread->start_ns}, {.integer = lifetime_ns(thread, &result->run)});
    }
    table_sort(table, "cpu_ns", "lifetime_ns");
    if (selection->by_thread[0].cpu_ns > 0)
        messages_add(table->notes, "The kernel charged %s more, which no thread measured.",
                     units_time(selection->by_thread[0].cpu_ns).text);
    return true;
}

const View view_threads = {
    .name = "threads",
    .purpose = "CPU time and lifetime of each thread",
    .columns = columns,
    .fill = fill,
};
