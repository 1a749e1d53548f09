#include "analysis/waits/wait_cells.h"

static const Column columns[] = {
    {"function", COLUMN_FUNCTION, "Function", false},
    {"file", COLUMN_PATH, "Line", false},
    {"line", COLUMN_LINE, NULL, false},
    {"reason", COLUMN_TEXT, "Reason", false},
    {"wait_ns", COLUMN_TIME, "Waited", false},
    {"waits", COLUMN_COUNT, "Waits", false},
    {"longest_ns", COLUMN_TIME, "Longest", true},
    {"threads", COLUMN_COUNT, "Threads", true},
    {"unfinished", COLUMN_COUNT, NULL, false},
    {"idle", COLUMN_FLAG, NULL, false},
    {"called_from", COLUMN_FUNCTION, "Called from", true},
    {"stack", COLUMN_TEXT, NULL, false},
    {"object", COLUMN_TEXT, "Object", true},
    {0},
};

/* OpenMP workers wait in one stack for the ends of all regions. */
static bool by_stack_and_reason(const Result *result, const ResultWaitTotal *total, WaitKey *key)
{
    *key = (WaitKey){{total->stack_id, g_str_hash(total->reason),
                      waiting_frame(result, total->stack_id, total->object_id)}};
    return true;
}

static void note_unfinished(const Result *result, const GArray *groups, Table *table)
{
    enum {
        MOST_NOTES = 5
    };
    unsigned noted = 0;
    for (unsigned i = 0; i < groups->len && noted < MOST_NOTES; i++) {
        const WaitGroup *group = &g_array_index(groups, WaitGroup, i);
        if (group->idle || !group->total.unfinished)
            continue;
        g_autofree char *place =
            frame_describe(result, caller_frame(result, group->total.stack_id));
        messages_add(table->notes, "%s: %s %s %s in %s.",
                     result->run.finished == 0 ? "In progress" : "Unfinished at the end",
                     units_count(group->total.unfinished).text, group->total.reason,
                     group->total.unfinished == 1 ? "wait" : "waits", place);
        noted++;
    }
}

static Cell object_cell(const Result *result, const WaitGroup *group, Table *table)
{
    const char *name = result->objects[group->total.object_id].name;
    if (name && group->has_other_objects)
        name = table_keep(table, g_strconcat(name, ", and others", NULL));
    return (Cell){.text = name};
}

static bool fill(const Query *query, Table *table, GError **error)
{
    const Result *result = query->selection->result;
    if (!waiting_require_calls(result, "threading", table->warnings))
        return true;
    g_autoptr(GArray) waits = waiting_select(query->selection, error);
    if (!waits)
        return false;
    waiting_warn_of_gaps(result, waits, table->warnings);
    g_autoptr(GArray) groups = wait_groups_new(result, waits, by_stack_and_reason);
    note_unfinished(result, groups, table);
    wait_groups_fold_idle(groups, query, table);
    for (unsigned i = 0; i < groups->len; i++) {
        const WaitGroup *group = &g_array_index(groups, WaitGroup, i);
        const ResultWaitTotal *total = &group->total;
        uint32_t frame = waiting_frame(result, total->stack_id, total->object_id);
        TABLE_ADD(table, FRAME_CELLS(result, frame), {.text = total->reason},
                  {.integer = total->wait_ns}, waits_cell(total), longest_cell(total),
                  {.integer = group->threads}, {.integer = total->unfinished},
                  {.integer = group->idle}, called_from_cell(result, total->stack_id),
                  stack_cell(query, table, total->stack_id), object_cell(result, group, table));
    }
    return true;
}

const View view_waits = {
    .name = "waits",
    .purpose = "blocked time by call stack and reason (-a threading)",
    .columns = columns,
    .basis = BASIS_WAITS,
    .fill = fill,
};
