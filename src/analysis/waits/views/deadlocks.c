#include "analysis/mpi/ranks.h"
#include "analysis/phrases.h"
#include "analysis/view.h"
#include "analysis/waits/hang.h"
#include "analysis/waits/waiting.h"

static const Column columns[] = {
    {"cycle", COLUMN_ID, "Cycle", false},       {"pid", COLUMN_ID, NULL, false},
    {"tid", COLUMN_ID, "Thread", false},        {"name", COLUMN_TEXT, "Name", true},
    {"reason", COLUMN_TEXT, "Reason", false},   {"object", COLUMN_TEXT, "Object", false},
    {"holder_tid", COLUMN_ID, "Holder", false}, {"wait_ns", COLUMN_TIME, "Waited", false},
    {"function", COLUMN_FUNCTION, NULL, false}, {"stack", COLUMN_PATH, "Stack", false},
    {"rank", COLUMN_ID, "Rank", false},         {0},
};

static void add_row(Table *table, const Result *result, StuckThread stuck)
{
    const StoreWait *wait = &stuck.wait;
    const StoreThread *thread = &result->threads[wait->thread_id];
    g_autofree char *stack = hang_describe_stack(result, wait->stack_id, G_MAXUINT);
    g_autofree char *object = phrase_awaited(result, wait->reason, wait->object_id);
    uint32_t holder_id = wait->holder_thread_id;
    TABLE_ADD(table, {.integer = stuck.cycle ? (int64_t)stuck.cycle : STORE_UNKNOWN},
              {.integer = result->processes[thread->process_id].pid}, {.integer = thread->tid},
              {.text = thread->name}, {.text = wait->reason},
              {.text = wait->object_id ? g_string_chunk_insert(table->strings, object) : NULL},
              {.integer = holder_id ? result->threads[holder_id].tid : STORE_UNKNOWN},
              {.integer = wait->end_ns - wait->start_ns},
              {.text = phrase_function(result, caller_frame(result, wait->stack_id))},
              {.text = g_string_chunk_insert(table->strings, stack)},
              {.integer = rank_number(result_rank_of(result, thread->process_id))});
}

static bool fill(const Query *query, Table *table, GError **error)
{
    const Result *result = query->selection->result;
    if (!waiting_require_calls(result, "threading", table->warnings))
        return true;
    g_autoptr(GArray) stuck = hang_find_stuck(result, error);
    if (!stuck)
        return false;
    for (unsigned i = 0; i < stuck->len; i++) {
        StuckThread thread = g_array_index(stuck, StuckThread, i);
        if ((thread.cycle || hang_was_cut_short(result)) &&
            selection_admits(query->selection, thread.wait.thread_id, thread.wait.stack_id))
            add_row(table, result, thread);
    }
    return true;
}

const View view_deadlocks = {
    .name = "deadlocks",
    .purpose = "cycles of waits, and what else was waiting when the program was stopped",
    .columns = columns,
    .basis = BASIS_WAITS,
    .ignores_region = true,
    .fill = fill,
};
