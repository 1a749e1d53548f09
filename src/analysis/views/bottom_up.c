/* Every distinct stack adds a whole chain of callers, so the tree can be quadratic in the size of
 * the result. Folding recursion keeps real programs far from that, and a budget stops the rest. */
#include "analysis/tally.h"
#include "analysis/tree_rows.h"

#define ROW_BUDGET 2000000
#define LEAST_DEPTH_LIMIT 4

static const Column columns[] = {
    {"depth", COLUMN_DEPTH, NULL, false},
    {"function", COLUMN_FUNCTION, "Function, and its callers", false},
    {"module", COLUMN_TEXT, "Module", true},
    {"self_ns", COLUMN_TIME, "Self", false},
    {"self_share", COLUMN_SHARE, "Share", false},
    {"total_ns", COLUMN_TIME, NULL, false},
    {0},
};

/* A distant caller says less than a near one. */
static int64_t worth(const CallNode *node)
{
    return node->total / node->depth;
}

/* The greatest depth that is sure to stay within the budget; UINT32_MAX if every depth is. */
static uint32_t affordable_depth(const CallTree *tree)
{
    g_autofree uint32_t *chains_ending_at = g_new0(uint32_t, tree->count);
    uint64_t chains = 0, rows = 0;
    for (uint32_t node = 1; node < tree->count; node++) {
        chains += tree->nodes[node].self > 0;
        chains_ending_at[tree->nodes[node].depth] += tree->nodes[node].self > 0;
    }
    for (uint32_t depth = 1; chains > 0; depth++) {
        rows += chains;
        if (rows > ROW_BUDGET && depth > LEAST_DEPTH_LIMIT)
            return depth - 1;
        chains -= chains_ending_at[depth];
    }
    return UINT32_MAX;
}

static CallTree *build_tree(const Query *query, Table *table)
{
    g_autoptr(CallTree) tree =
        call_tree_new(query->selection, (CallTreeOptions){.fold_recursion = true});
    uint32_t depth_limit = affordable_depth(tree);
    if (depth_limit != UINT32_MAX)
        messages_add(query->brief ? table->notes : table->warnings,
                     "There are so many stacks that each ends after %u callers. To see further, "
                     "narrow the report with --function.",
                     depth_limit - 1);
    return call_tree_invert(tree, depth_limit);
}

static bool fill(const Query *query, Table *table, G_GNUC_UNUSED GError **error)
{
    const Result *result = query->selection->result;
    g_autofree Tally *functions = tally_functions(query->selection);
    g_autoptr(CallTree) tree = build_tree(query, table);
    g_autoptr(GArray) rows = tree_rows_choose(tree, worth, query, table);
    for (unsigned i = 0; i < rows->len; i++) {
        const CallNode *node = &tree->nodes[g_array_index(rows, uint32_t, i)];
        uint32_t id = node->function_id;
        TABLE_ADD(table, {.integer = node->depth - 1}, {.text = result->functions[id].name},
                  {.text = result_module_of(result, id)->name}, {.integer = node->total},
                  share_cell(query, node->total),
                  {.integer = node->parent ? node->total : functions[id].total.amount});
    }
    return true;
}

const View view_bottom_up = {
    .name = "bottom-up",
    .purpose = "each function's own time, split by the calls that led to it",
    .columns = columns,
    .basis = BASIS_MEASURE,
    .fill = fill,
};
