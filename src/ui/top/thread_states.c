#include "ui/top/thread_states.h"

#include "analysis/waits/idleness.h"
#include "analysis/waits/thread_spans.h"

/* Enough to hold the last span of every live thread. */
#define PRESENT_NS INT64_C(1000000000)

static const Column columns[] = {
    {"pid", COLUMN_ID, "PID", true},
    {"tid", COLUMN_ID, "TID", false},
    {"name", COLUMN_TEXT, "Thread", false},
    {THREAD_STATE_COLUMN, COLUMN_TEXT, "Now", false},
    {"process", COLUMN_TEXT, "Process", true},
    {"cpu_ns", COLUMN_TIME, "CPU", false},
    {"running_share", COLUMN_SHARE, "Running", false},
    {"ready_share", COLUMN_SHARE, "Ready", false},
    {"blocked_share", COLUMN_SHARE, "Blocked", false},
    {"ready_ns", COLUMN_TIME, NULL, false},
    {"blocked_ns", COLUMN_TIME, NULL, false},
    {"start_ns", COLUMN_TIME, NULL, false},
    {"lifetime_ns", COLUMN_TIME, "Lifetime", true},
    {0},
};

typedef struct {
    int64_t running_ns, ready_ns, blocked_ns, whole_ns;
    const char *state;
} Activity;

static const char *main_state(const ThreadSpan *span)
{
    if (span->running_ns + span->ready_ns + span->blocked_ns == 0)
        return NULL;
    if (span->blocked_ns > span->running_ns + span->ready_ns)
        return "blocked";
    return span->running_ns >= span->ready_ns ? "running" : "ready";
}

static bool add_spans(const Selection *selection, Activity *activities, GError **error)
{
    int64_t now_ns = MAX(selection->result->run.elapsed_ns, 0);
    int64_t from_ns = selection->has_range ? selection->from_ns : MAX(now_ns - PRESENT_NS, 0);
    g_autoptr(GArray) spans = thread_spans_read(selection->result, from_ns, now_ns, error);
    for (unsigned i = 0; spans && i < spans->len; i++) {
        const ThreadSpan *span = &g_array_index(spans, ThreadSpan, i);
        Activity *activity = &activities[span->thread_id];
        int64_t start_ns = span->start_ns, end_ns = span->end_ns;
        activity->running_ns += selection_clip(selection, start_ns, end_ns, span->running_ns);
        activity->ready_ns += selection_clip(selection, start_ns, end_ns, span->ready_ns);
        activity->blocked_ns += selection_clip(selection, start_ns, end_ns, span->blocked_ns);
        activity->whole_ns += selection_clip(selection, start_ns, end_ns, end_ns - start_ns);
        activity->state = main_state(span);
    }
    return spans != NULL;
}

/* As the view `threads` has it: blocked time is what the other two leave of the life. */
static void take_whole_life(const Selection *selection, uint32_t id, Activity *activity)
{
    const StoreThread *thread = &selection->result->threads[id];
    activity->whole_ns = thread_lifetime_ns(selection->result, id);
    activity->running_ns = selection->by_thread[id].amount;
    activity->ready_ns = thread->ready_ns;
    activity->blocked_ns = thread->blocked_ns;
    if (thread->blocked_ns != STORE_UNKNOWN && activity->whole_ns != STORE_UNKNOWN)
        activity->blocked_ns =
            MAX(activity->whole_ns - activity->running_ns - MAX(thread->ready_ns, 0), 0);
}

static bool fill(const Query *query, Table *table, GError **error)
{
    const Selection *selection = query->selection;
    const Result *result = selection->result;
    bool has_present = result->run.finished != 1;
    g_autofree Activity *activities = g_new0(Activity, result->thread_count);
    if (has_present || selection->has_range) {
        if (!add_spans(selection, activities, error))
            return false;
        if (thread_spans_caveat(result))
            messages_add(table->notes, "%s", thread_spans_caveat(result));
    }
    for (uint32_t id = 1; id < result->thread_count; id++) {
        const StoreThread *thread = &result->threads[id];
        const StoreProcess *process = &result->processes[thread->process_id];
        bool has_ended = thread->end_ns != STORE_UNKNOWN;
        if (!selection_admits_thread(selection, id) ||
            (has_ended && thread->end_ns < selection->from_ns))
            continue;
        Activity *time = &activities[id];
        if (!selection->has_range)
            take_whole_life(selection, id, time);
        const char *state = has_ended ? "ended" : time->state;
        bool is_known = !selection->has_range || time->whole_ns > 0;
        TABLE_ADD(table, {.integer = process->pid}, {.integer = thread->tid},
                  {.text = thread->name}, {.text = has_present ? state : NULL},
                  {.text = process->name}, {.integer = selection->by_thread[id].amount},
                  {.real = share_of(MIN(time->running_ns, time->whole_ns), time->whole_ns)},
                  {.real = share_of(time->ready_ns, time->whole_ns)},
                  {.real = share_of(time->blocked_ns, time->whole_ns)},
                  {.integer = is_known ? time->ready_ns : STORE_UNKNOWN},
                  {.integer = is_known ? time->blocked_ns : STORE_UNKNOWN},
                  {.integer = thread->start_ns}, {.integer = thread_lifetime_ns(result, id)});
    }
    table_sort(table, "cpu_ns", "lifetime_ns");
    return true;
}

const View thread_states = {
    .name = "threads",
    .purpose = "each thread's state, and its time: running, ready and blocked",
    .columns = columns,
    .fill = fill,
};
