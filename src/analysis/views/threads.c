#include "analysis/idleness.h"
#include "analysis/view.h"

static const Column columns[] = {
    {"pid", COLUMN_ID, "PID", false},
    {"tid", COLUMN_ID, "TID", false},
    {"name", COLUMN_TEXT, "Thread", false},
    {"process", COLUMN_TEXT, "Process", false},
    {"cpu_ns", COLUMN_TIME, "CPU", false},
    {"cpu_share", COLUMN_SHARE, "Share", false},
    {"ready_ns", COLUMN_TIME, "Ready", false},
    {"blocked_ns", COLUMN_TIME, "Blocked", false},
    {"samples", COLUMN_COUNT, "Samples", true},
    {"start_ns", COLUMN_TIME, "Start", true},
    {"lifetime_ns", COLUMN_TIME, "Lifetime", false},
    {0},
};

/* The rest of its life, since CPU time may have been corrected after the thread's row was stored.
 */
static int64_t blocked_ns(const Result *result, uint32_t id, int64_t cpu_ns)
{
    const StoreThread *thread = &result->threads[id];
    int64_t lifetime_ns = thread_lifetime_ns(result, id);
    if (thread->blocked_ns == STORE_UNKNOWN || lifetime_ns == STORE_UNKNOWN)
        return thread->blocked_ns;
    return MAX(MAX(lifetime_ns - cpu_ns, 0) - MAX(thread->ready_ns, 0), 0);
}

static bool fill(const Query *query, Table *table, G_GNUC_UNUSED GError **error)
{
    const Selection *selection = query->selection;
    const Result *result = selection->result;
    bool whole_lives = !selection->has_range && !selection->matched[FILTER_MODULE] &&
                       !selection->matched[FILTER_FUNCTION];
    for (uint32_t id = 1; id < result->thread_count; id++) {
        const StoreThread *thread = &result->threads[id];
        const StoreProcess *process = &result->processes[thread->process_id];
        Weight weight = selection->by_thread[id];
        if (!selection_admits_thread(selection, id) || (weight_is_zero(weight) && !whole_lives))
            continue;
        TABLE_ADD(table, {.integer = process->pid}, {.integer = thread->tid},
                  {.text = thread->name}, {.text = process->name}, {.integer = weight.cpu_ns},
                  share_cell(query, weight.cpu_ns),
                  {.integer = whole_lives ? thread->ready_ns : STORE_UNKNOWN},
                  {.integer = whole_lives ? blocked_ns(result, id, weight.cpu_ns) : STORE_UNKNOWN},
                  {.integer = weight.samples}, {.integer = thread->start_ns},
                  {.integer = thread_lifetime_ns(result, id)});
    }
    table_sort(table, "cpu_ns", "lifetime_ns");
    if (selection->by_thread[0].cpu_ns > 0)
        messages_add(table->notes, "The kernel charged %s more, which no thread measured.",
                     units_time(selection->by_thread[0].cpu_ns).text);
    if (!whole_lives)
        messages_add(table->notes, "Ready and blocked time are known only for a thread's whole "
                                   "life, so these filters leave them out.");
    return true;
}

const View view_threads = {
    .name = "threads",
    .purpose = "each thread's life: running, ready and blocked",
    .columns = columns,
    .fill = fill,
};
