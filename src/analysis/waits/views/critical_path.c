#include "analysis/waits/critical_path.h"
#include "analysis/tree_rows.h"
#include "analysis/waits/waiting.h"

static const Column function_columns[] = {
    {"function", COLUMN_FUNCTION, "Function", false}, {"module", COLUMN_TEXT, NULL, false},
    {"self_ns", COLUMN_TIME, "Self", false},          {"self_share", COLUMN_SHARE, "Share", false},
    {"total_ns", COLUMN_TIME, "Total", false},        {"running_ns", COLUMN_TIME, "Running", false},
    {"awaited_ns", COLUMN_TIME, "Awaited", false},    {"blocked_ns", COLUMN_TIME, "Blocked", false},
    {"hand_over_ns", COLUMN_TIME, "Hand-over", true}, {0},
};

static const Column tree_columns[] = {
    {"depth", COLUMN_DEPTH, NULL, false},
    {"function", COLUMN_FUNCTION, "Function", false},
    {"module", COLUMN_TEXT, "Module", true},
    {"total_ns", COLUMN_TIME, "Total", false},
    {"total_share", COLUMN_SHARE, "Share", false},
    {"self_ns", COLUMN_TIME, "Self", false},
    {0},
};

static void add_functions(const CriticalPath *path, G_GNUC_UNUSED const Query *query, Table *table)
{
    const Result *result = path->selection.result;
    g_autoptr(GArray) functions = critical_path_functions(path);
    for (unsigned i = 0; i < functions->len; i++) {
        const PathFunction *row = &g_array_index(functions, PathFunction, i);
        uint32_t id = row->function_id;
        const int64_t *ns = row->self.ns;
        TABLE_ADD(table, {.text = id ? result->functions[id].name : STORE_NO_STACK},
                  {.text = id ? result_module_of(result, id)->name : STORE_NO_STACK},
                  {.integer = row->self_ns},
                  {.real = share_of(row->self_ns, path_time_sum(&path->kept))},
                  {.integer = row->total_ns}, {.integer = ns[PATH_RUNNING]},
                  {.integer = ns[PATH_AWAITED]}, {.integer = ns[PATH_BLOCKED]},
                  {.integer = ns[PATH_HAND_OVER]});
    }
    messages_add(table->notes, "Awaited: running while the next thread on the path waits. Blocked: "
                               "on the outside. Hand-over: woken, but not yet running.");
}

static int64_t worth(const CallNode *node)
{
    return node->total;
}

static void add_tree(const CriticalPath *path, const Query *query, Table *table)
{
    const Result *result = path->selection.result;
    int64_t kept_ns = path_time_sum(&path->kept), stackless_ns = path_time_sum(&path->by_stack[0]);
    g_autoptr(CallTree) tree =
        call_tree_new(&path->selection, (CallTreeOptions){.fold_recursion = query->brief});
    g_autoptr(GArray) rows = tree_rows_choose(tree, worth, query, table);
    for (unsigned i = 0; i < rows->len; i++) {
        const CallNode *node = &tree->nodes[g_array_index(rows, uint32_t, i)];
        TABLE_ADD(table, {.integer = node->depth - 1},
                  {.text = result->functions[node->function_id].name},
                  {.text = result_module_of(result, node->function_id)->name},
                  {.integer = node->total}, {.real = share_of(node->total, kept_ns)},
                  {.integer = node->self});
    }
    if (stackless_ns > 0 && (!query->top || rows->len < query->top))
        TABLE_ADD(table, {.integer = 0}, {.text = STORE_NO_STACK}, {.text = STORE_NO_STACK},
                  {.integer = stackless_ns}, {.real = share_of(stackless_ns, kept_ns)},
                  {.integer = stackless_ns});
}

static bool fill(const Query *query, Table *table, GError **error)
{
    if (!waiting_require_calls(query->selection->result, "threading", table->warnings))
        return true;
    if (query->selection->result->rank_count > 2)
        messages_add(table->warnings,
                     "The path follows locks and joins, not messages, so waits in MPI count as "
                     "running. --view mpi-waits says which rank held the others up.");
    g_autoptr(CriticalPath) path = critical_path_new(query->selection, error);
    if (!path)
        return false;
    (table_is_tree(table) ? add_tree : add_functions)(path, query, table);
    messages_add(table->notes, "A function's time on the path is an upper bound on what it can "
                               "gain: as it shrinks, another chain may become the longest.");
    return true;
}

const View view_critical_path = {
    .name = "critical-path",
    .purpose = "the work and waits that set the elapsed time, by function",
    .columns = function_columns,
    .ignores_region = true,
    .fill = fill,
};

const View view_critical_tree = {
    .name = "critical-tree",
    .purpose = "the critical path as a call tree",
    .columns = tree_columns,
    .ignores_region = true,
    .fill = fill,
};
