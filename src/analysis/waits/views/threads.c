#include "analysis/mpi/ranks.h"
#include "analysis/view.h"
#include "analysis/waits/idleness.h"
#include "analysis/waits/thread_spans.h"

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
    {"rank", COLUMN_ID, "Rank", false},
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

typedef struct {
    int64_t ready_ns;
    int64_t blocked_ns;
} OffCpu;

static bool keeps_all_stacks(const Selection *selection)
{
    return !selection->matched[FILTER_MODULE] && !selection->matched[FILTER_FUNCTION] &&
           !selection->matched[FILTER_REGION];
}

static bool add_up_spans(const Selection *selection, OffCpu *by_thread, GError **error)
{
    g_autoptr(GArray) spans =
        thread_spans_read(selection->result, selection->from_ns, selection->to_ns, error);
    for (unsigned i = 0; spans && i < spans->len; i++) {
        const ThreadSpan *span = &g_array_index(spans, ThreadSpan, i);
        OffCpu *sum = &by_thread[span->thread_id];
        sum->ready_ns += selection_clip(selection, span->start_ns, span->end_ns, span->ready_ns);
        sum->blocked_ns +=
            selection_clip(selection, span->start_ns, span->end_ns, span->blocked_ns);
    }
    return spans != NULL;
}

/* By thread; NULL if the result is damaged. */
static OffCpu *find_off_cpu_times(const Selection *selection, Table *table, GError **error)
{
    const Result *result = selection->result;
    g_autofree OffCpu *times = g_new0(OffCpu, result->thread_count);
    bool has_times = keeps_all_stacks(selection);
    if (!has_times) {
        messages_add(table->notes,
                     "Ready and blocked time belong to no module, function or region, "
                     "so these filters leave them out.");
    } else if (selection->has_range && thread_spans_caveat(result)) {
        messages_add(table->notes, "Ready and blocked time are known only for a thread's whole "
                                   "life, since this result holds no context switches.");
        has_times = false;
    } else if (selection->has_range) {
        return add_up_spans(selection, times, error) ? g_steal_pointer(&times) : NULL;
    }
    for (uint32_t id = 1; id < result->thread_count; id++)
        times[id] = has_times ? (OffCpu){result->threads[id].ready_ns,
                                         blocked_ns(result, id, selection->by_thread[id].amount)}
                              : (OffCpu){STORE_UNKNOWN, STORE_UNKNOWN};
    return g_steal_pointer(&times);
}

static bool lives_in_range(const Selection *selection, uint32_t id)
{
    int64_t start_ns = selection->result->threads[id].start_ns;
    return !selection->has_range ||
           (start_ns < selection->to_ns &&
            start_ns + thread_lifetime_ns(selection->result, id) > selection->from_ns);
}

static bool fill(const Query *query, Table *table, GError **error)
{
    const Selection *selection = query->selection;
    const Result *result = selection->result;
    g_autofree OffCpu *off_cpu = find_off_cpu_times(selection, table, error);
    if (!off_cpu)
        return false;
    g_autofree const StoreRank **ranks = ranks_by_process(result);
    for (uint32_t id = 1; id < result->thread_count; id++) {
        const StoreThread *thread = &result->threads[id];
        const StoreProcess *process = &result->processes[thread->process_id];
        Weight weight = selection->by_thread[id];
        bool is_listed = !weight_is_zero(weight) ||
                         (keeps_all_stacks(selection) && lives_in_range(selection, id));
        if (!selection_admits_thread(selection, id) || !is_listed)
            continue;
        TABLE_ADD(table, {.integer = process->pid}, {.integer = thread->tid},
                  {.text = thread->name}, {.text = process->name}, {.integer = weight.amount},
                  share_cell(query, weight.amount), {.integer = off_cpu[id].ready_ns},
                  {.integer = off_cpu[id].blocked_ns}, samples_cell(query, weight),
                  {.integer = thread->start_ns}, {.integer = thread_lifetime_ns(result, id)},
                  {.integer = rank_number(ranks[thread->process_id])});
    }
    table_sort(table, "cpu_ns", "lifetime_ns");
    timeless_warn_of_threads(result, table->warnings);
    if (selection->by_thread[0].amount > 0 && result->thread_count > 1)
        messages_add(table->notes,
                     store_run_is_timeless(&result->run)
                         ? "The imported file names no thread for %s more."
                         : "The kernel charged %s more, which no thread measured.",
                     units_time(selection->by_thread[0].amount).text);
    return true;
}

const View view_threads = {
    .name = "threads",
    .purpose = "each thread's life: running, ready and blocked",
    .columns = columns,
    .fill = fill,
};
