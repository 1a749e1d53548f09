#include "analysis/calls/caveats.h"

static const Column columns[] = {
    {"caller", COLUMN_FUNCTION, "Caller", false},
    {"caller_module", COLUMN_TEXT, NULL, false},
    {"callee", COLUMN_FUNCTION, "Callee", false},
    {"callee_module", COLUMN_TEXT, NULL, false},
    {"calls", COLUMN_COUNT, "Calls", false},
    {"total_ns", COLUMN_TIME, "Total", false},
    {"total_share", COLUMN_SHARE, "Share", true},
    {"self_ns", COLUMN_TIME, "Self", true},
    {"total_per_call_ns", COLUMN_TIME, "Per call", false},
    {"samples", COLUMN_COUNT, NULL, false},
    {"file", COLUMN_PATH, "Mostly at", true},
    {"line", COLUMN_LINE, NULL, false},
    {"inlined_caller", COLUMN_FUNCTION, NULL, false},
    {0},
};

static void add_arc(const CallGraph *graph, const GraphArc *arc, Table *table)
{
    const Result *result = graph->result;
    const ResultFrame *site = &result->frames[arc->site_frame];
    uint32_t inlined_id = site->function_id == arc->caller_id ? 0 : site->function_id;
    TABLE_ADD(table, {.text = result->functions[arc->caller_id].name},
              {.text = result_module_of(result, arc->caller_id)->name},
              {.text = result->functions[arc->callee_id].name},
              {.text = result_module_of(result, arc->callee_id)->name}, {.integer = arc->calls},
              {.integer = arc->time.total.amount},
              {.real = share_of(arc->time.total.amount, graph->time_ns)},
              {.integer = arc->time.self.amount}, {.integer = arc->total_per_call_ns},
              {.integer = arc->time.total.samples}, {.text = result->files[site->file_id].path},
              line_cell(site->line), {.text = result->functions[inlined_id].name});
}

static bool fill(const Query *query, Table *table, G_GNUC_UNUSED GError **error)
{
    g_autoptr(CallGraph) graph = calls_graph_for_view(query, table);
    for (uint32_t id = 1; graph && id < graph->arc_count; id++)
        if (graph->arcs[id].is_shown && graph->arcs[id].calls > 0)
            add_arc(graph, &graph->arcs[id], table);
    table_sort(table, "calls", "total_ns");
    if (graph)
        messages_add(table->notes,
                     "After a tail call, the caller is the function that is returned to.");
    return true;
}

const View view_calls = {
    .name = "calls",
    .purpose = "how often each function calls each other, and at what cost",
    .columns = columns,
    .basis = BASIS_MEASURE,
    .fill = fill,
};
