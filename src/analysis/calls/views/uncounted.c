#include "analysis/calls/caveats.h"

static const Column columns[] = {
    {"function", COLUMN_FUNCTION, "Function", false},
    {"module", COLUMN_TEXT, "Module", true},
    {"reason", COLUMN_TEXT, "Reason", false},
    {"self_ns", COLUMN_TIME, "Self", false},
    {"total_ns", COLUMN_TIME, "Total", false},
    {"file", COLUMN_PATH, NULL, false},
    {"line", COLUMN_LINE, NULL, false},
    {0},
};

static void note_coverage(const Selection *selection, Table *table)
{
    const Result *result = selection->result;
    for (uint32_t i = 1; i < result->coverage_count; i++) {
        const StoreCoverage *row = &result->coverage[i];
        if (row->functions > 0 && selection_admits_module(selection, row->module_id))
            messages_add(table->notes, "%s: %s of %s functions were patched (%s).",
                         result->modules[row->module_id].name, units_count(row->patched).text,
                         units_count(row->functions).text,
                         units_share(share_of(row->patched, row->functions)).text);
    }
    messages_add(table->notes, "To count within another library, record with --count-in NAME.");
}

static bool fill(const Query *query, Table *table, G_GNUC_UNUSED GError **error)
{
    const Selection *selection = query->selection;
    const Result *result = selection->result;
    g_autoptr(CallGraph) graph = calls_graph_for_view(query, table);
    if (!graph)
        return true;
    const bool *chosen = selection->matched[FILTER_FUNCTION];
    g_autofree bool *is_unpatched = g_new0(bool, result->function_count);
    for (uint32_t i = 1; i < result->uncounted_count; i++)
        is_unpatched[result_callee(result, result->uncounted[i].callee_id)] = true;
    for (uint32_t id = 1; id < result->function_count; id++) {
        const ResultFunction *function = &result->functions[id];
        const GraphNode *node = &graph->nodes[id];
        bool is_listed = is_unpatched[id] && (!chosen || chosen[id]) &&
                         selection_admits_module(selection, function->module_id);
        if (node->counting == COUNTING_LEFT_OUT && (node->is_shown || is_listed))
            TABLE_ADD(table, {.text = function->name}, {.text = result_module_of(result, id)->name},
                      {.text = node->reason}, {.integer = node->time.self.amount},
                      {.integer = node->time.total.amount},
                      {.text = result->files[function->file_id].path}, line_cell(function->line));
    }
    table_sort(table, "self_ns", "total_ns");
    note_coverage(selection, table);
    return true;
}

const View view_uncounted = {
    .name = "uncounted",
    .purpose = "the functions whose calls are not known, and why",
    .columns = columns,
    .basis = BASIS_MEASURE,
    .fill = fill,
};
