#include "analysis/call_tree.h"
#include "output/export.h"
#include "output/text.h"

/* The format has only names, so functions that are written alike must count as one. */
static uint32_t *alias_by_name(const Result *result, GPtrArray *names)
{
    uint32_t *aliases = g_new0(uint32_t, result->function_count);
    g_autoptr(GHashTable) first_with_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_ptr_array_add(names, NULL);
    for (uint32_t id = 1; id < result->function_count; id++) {
        char *name = g_strdelimit(text_escape(result->functions[id].name), ";", ':');
        g_ptr_array_add(names, name);
        if (!g_hash_table_contains(first_with_name, name))
            g_hash_table_insert(first_with_name, name, GUINT_TO_POINTER(id));
        aliases[id] = GPOINTER_TO_UINT(g_hash_table_lookup(first_with_name, name));
    }
    return aliases;
}

static bool write_folded(const Selection *selection, FILE *out, G_GNUC_UNUSED GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autofree uint32_t *aliases = alias_by_name(selection->result, names);
    g_autoptr(CallTree) tree = call_tree_new(selection, (CallTreeOptions){.aliases = aliases});

    g_autoptr(GString) stack = g_string_new(NULL);
    g_autofree size_t *length_at_depth = g_new0(size_t, tree->count);
    for (uint32_t at = call_tree_next(tree, 0); at && !ferror(out); at = call_tree_next(tree, at)) {
        const CallNode *node = &tree->nodes[at];
        g_string_truncate(stack, length_at_depth[node->depth - 1]);
        if (node->parent)
            g_string_append_c(stack, ';');
        length_at_depth[node->depth] = g_string_append(stack, names->pdata[node->function_id])->len;
        if (node->self > 0)
            fprintf(out, "%s %" G_GINT64_FORMAT "\n", stack->str, node->self);
    }
    return true;
}

const ExportFormat export_folded = {
    .name = "folded",
    .purpose = "a line for each stack, as flamegraph.pl and inferno read",
    .write = write_folded,
};
