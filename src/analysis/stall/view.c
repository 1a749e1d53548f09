#include "analysis/view.h"

#include "analysis/stall/stall.h"

static const Column columns[] = {
    {"verdict", COLUMN_TEXT, NULL},
    {"is_cause", COLUMN_FLAG, "Cause"},
    {"ranks", COLUMN_TEXT, NULL},
    {"ranks_in_brief", COLUMN_TEXT, "Ranks"},
    {"rank_count", COLUMN_COUNT, NULL},
    {"state", COLUMN_TEXT, "State"},
    {"call", COLUMN_TEXT, "Call"},
    {"waits_for", COLUMN_TEXT, "Waits for"},
    {"wait_ns", COLUMN_TIME, "Waited", .optional = true},
    {"stack", COLUMN_NAME, "Stack"},
    {0},
};

static Cell text_cell(Table *table, const char *text)
{
    return (Cell){.text = table_keep(table, g_strdup(text))};
}

static void add_stall(Table *table, const Stall *stall)
{
    messages_add(table->warnings, "%s", stall->headline);
    for (unsigned i = 0; i < stall->stories->len; i++) {
        const StallStory *story = &g_array_index(stall->stories, StallStory, i);
        TABLE_ADD(table, {.text = stall_verdict_name(stall->verdict)}, {.integer = story->is_cause},
                  text_cell(table, story->ranks), text_cell(table, story->brief),
                  {.integer = story->rank_count}, {.text = story->state},
                  text_cell(table, story->call), text_cell(table, story->waits_for),
                  {.integer = story->for_ns}, text_cell(table, story->stack));
    }
}

static bool fill(const Query *query, Table *table, GError **error)
{
    const Result *result = query->selection->result;
    if (!result_has_analysis(result, "mpi")) {
        messages_add(table->warnings, "This result has no MPI calls. Record with `dwell monitor`, "
                                      "or with -a mpi.");
        return true;
    }
    g_autoptr(GPtrArray) stalls = stalls_of_result(result, error);
    if (!stalls)
        return false;
    for (unsigned i = 0; i < stalls->len; i++)
        add_stall(table, stalls->pdata[i]);
    if (stalls->len == 0)
        messages_add(table->notes, "No rank had been in a call for a second when the job ended.");
    else
        messages_add(table->notes, "This is the job as it was last seen.%s",
                     selection_is_filtered(query->selection) ? " Filters do not apply to it." : "");
    return true;
}

const View view_mpi_hangs = {
    .name = "mpi-hangs",
    .purpose = "who was waiting for whom when an MPI job was stopped, and any deadlock",
    .columns = columns,
    .basis = BASIS_WAITS,
    .fill = fill,
};
