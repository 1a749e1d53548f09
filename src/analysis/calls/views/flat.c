#include "analysis/calls/caveats.h"

static const Column columns[] = {
    {"function", COLUMN_FUNCTION, "Function", false},
    {"module", COLUMN_TEXT, "Module", true},
    {"self_share", COLUMN_SHARE, "Share", false},
    {"self_ns", COLUMN_TIME, "Self", false},
    {"total_ns", COLUMN_TIME, "Total", false},
    {"calls", COLUMN_COUNT, "Calls", false},
    {"recursive_calls", COLUMN_COUNT, NULL, false},
    {"self_per_call_ns", COLUMN_TIME, "Self/call", false},
    {"total_per_call_ns", COLUMN_TIME, "Total/call", false},
    {"counted", COLUMN_TEXT, "Counted", true},
    {"samples", COLUMN_COUNT, NULL, false},
    {"file", COLUMN_PATH, NULL, false},
    {"line", COLUMN_LINE, NULL, false},
    {"signature", COLUMN_FUNCTION, NULL, false},
    {0},
};

static void add_node(const Query *query, const CallGraph *graph, uint32_t id, Table *table)
{
    const Result *result = graph->result;
    const ResultFunction *function = &result->functions[id];
    const GraphNode *node = &graph->nodes[id];
    TABLE_ADD(table, {.text = function->name}, {.text = result_module_of(result, id)->name},
              {.real = share_of(node->time.self.amount, graph->time_ns)},
              {.integer = node->time.self.amount}, {.integer = node->time.total.amount},
              {.integer = node->calls}, {.integer = node->recursive_calls},
              {.integer = node->self_per_call_ns}, {.integer = node->total_per_call_ns},
              {.text = counting_name(node->counting)}, samples_cell(query, node->time.self),
              {.text = result->files[function->file_id].path}, line_cell(function->line),
              {.text = function->signature});
}

static bool fill(const Query *query, Table *table, G_GNUC_UNUSED GError **error)
{
    g_autoptr(CallGraph) graph = calls_graph_for_view(query, table);
    bool has_recursion = false, has_some = false;
    for (uint32_t id = 1; graph && id < graph->result->function_count; id++) {
        const GraphNode *node = &graph->nodes[id];
        if (!node->is_shown)
            continue;
        add_node(query, graph, id, table);
        has_recursion |= node->recursive_calls > 0;
        has_some |= node->counting == COUNTING_SOME;
    }
    table_sort(table, "self_ns", "calls");
    if (has_recursion)
        messages_add(table->notes, "Total/call leaves out a function's calls to itself.");
    if (has_some)
        messages_add(table->notes, "In a library without --count-in, only some calls are counted: "
                                   "those from patched code.");
    return true;
}

const View view_flat = {
    .name = "flat",
    .purpose = "each function's time, calls and time per call, as gprof lists them",
    .columns = columns,
    .basis = BASIS_MEASURE,
    .fill = fill,
};
