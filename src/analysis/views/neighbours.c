/* The callers and the callees of a function: the two ends of the calls that it takes part in. */
#include "analysis/calls/caveats.h"
#include "analysis/tally.h"
#include "analysis/timeless.h"
#include "analysis/view.h"

static const Column columns[] = {
    {"function", COLUMN_FUNCTION, "Function", false},
    {"module", COLUMN_TEXT, "Module", false},
    {"total_ns", COLUMN_TIME, "Total", false},
    {"total_share", COLUMN_SHARE, "Share", false},
    {"self_ns", COLUMN_TIME, "Self", false},
    {"file", COLUMN_PATH, "Defined at", true},
    {"line", COLUMN_LINE, NULL, false},
    {"calls", COLUMN_COUNT, "Calls", false},
    {0},
};

static uint32_t caller_key(const Result *result, uint32_t frame, uint32_t caller,
                           const void *chosen)
{
    bool is_chosen = ((const bool *)chosen)[result->frames[frame].function_id];
    return is_chosen ? result->frames[caller].function_id : 0;
}

static uint32_t callee_key(const Result *result, uint32_t frame, uint32_t caller,
                           const void *chosen)
{
    return caller_key(result, caller, frame, chosen);
}

/* By function, the calls between it and the chosen ones, or STORE_UNKNOWN. */
static int64_t *count_calls(const Selection *selection, Table *table, bool of_callers)
{
    int64_t *calls = g_new0(int64_t, selection->result->function_count);
    for (uint32_t id = 0; id < selection->result->function_count; id++)
        calls[id] = STORE_UNKNOWN;
    g_autoptr(CallGraph) graph = calls_graph_for_column(selection, table);
    for (uint32_t id = 1; graph && id < graph->arc_count; id++) {
        const GraphArc *arc = &graph->arcs[id];
        int64_t *sum = &calls[of_callers ? arc->caller_id : arc->callee_id];
        if (arc->calls > 0 &&
            selection->matched[FILTER_FUNCTION][of_callers ? arc->callee_id : arc->caller_id])
            *sum = MAX(*sum, 0) + arc->calls;
    }
    return calls;
}

static void add_neighbours(const Query *query, Table *table, TallyKey *key)
{
    const Selection *selection = query->selection;
    const Result *result = selection->result;
    g_autofree Tally *tallies =
        tally_by(selection, result->function_count, key, selection->matched[FILTER_FUNCTION]);
    g_autofree int64_t *calls = count_calls(selection, table, key == caller_key);
    for (uint32_t id = 1; id < result->function_count; id++) {
        const ResultFunction *function = &result->functions[id];
        Weight total = tallies[id].total;
        if (!weight_is_zero(total) || calls[id] > 0)
            TABLE_ADD(table, {.text = function->name}, {.text = result_module_of(result, id)->name},
                      {.integer = total.amount}, share_cell(query, total.amount),
                      {.integer = tallies[id].self.amount},
                      {.text = result->files[function->file_id].path}, line_cell(function->line),
                      {.integer = calls[id]});
    }
    table_sort(table, "total_ns", "self_ns");
}

static bool fill_callers(const Query *query, Table *table, G_GNUC_UNUSED GError **error)
{
    add_neighbours(query, table, caller_key);
    messages_add(table->notes,
                 "Figures are the chosen function's, when called from each of these.");
    return true;
}

static bool fill_callees(const Query *query, Table *table, G_GNUC_UNUSED GError **error)
{
    const Selection *selection = query->selection;
    add_neighbours(query, table, callee_key);
    g_autofree Tally *functions = tally_functions(selection);
    int64_t own_ns = 0;
    for (uint32_t id = 1; id < selection->result->function_count; id++)
        own_ns += selection->matched[FILTER_FUNCTION][id] ? functions[id].self.amount : 0;
    if (selection->measure != MEASURE_CPU || result_has_cpu_time(selection->result))
        messages_add(table->notes, "The chosen function itself takes %s.",
                     measure_figure(selection->measure, own_ns).text);
    return true;
}

const View view_callers = {
    .name = "callers",
    .purpose = "who calls --function NAME, and the time that each call leads to",
    .columns = columns,
    .basis = BASIS_MEASURE,
    .needs_function = true,
    .fill = fill_callers,
};

const View view_callees = {
    .name = "callees",
    .purpose = "what --function NAME calls, and the time in each",
    .columns = columns,
    .basis = BASIS_MEASURE,
    .needs_function = true,
    .fill = fill_callees,
};
