#include "analysis/tree_rows.h"

static const Column columns[] = {
    {"depth", COLUMN_DEPTH, NULL, false},
    {"function", COLUMN_FUNCTION, "Function", false},
    {"module", COLUMN_TEXT, "Module", true},
    {"total_ns", COLUMN_TIME, "Total", false},
    {"total_share", COLUMN_SHARE, "Share", false},
    {"self_ns", COLUMN_TIME, "Self", false},
    {0},
};

static int64_t worth(const CallNode *node)
{
    return node->total;
}

static bool fill(const Query *query, Table *table, G_GNUC_UNUSED GError **error)
{
    const Result *result = query->selection->result;
    g_autoptr(CallTree) tree =
        call_tree_new(query->selection, (CallTreeOptions){.fold_recursion = query->brief});
    g_autoptr(GArray) rows = tree_rows_choose(tree, worth, query, table);
    for (unsigned i = 0; i < rows->len; i++) {
        const CallNode *node = &tree->nodes[g_array_index(rows, uint32_t, i)];
        TABLE_ADD(table, {.integer = node->depth - 1},
                  {.text = result->functions[node->function_id].name},
                  {.text = result_module_of(result, node->function_id)->name},
                  {.integer = node->total}, share_cell(query, node->total),
                  {.integer = node->self});
    }
    return true;
}

const View view_top_down = {
    .name = "top-down",
    .purpose = "the call tree, from each thread's first function",
    .columns = columns,
    .basis = BASIS_MEASURE,
    .fill = fill,
};
