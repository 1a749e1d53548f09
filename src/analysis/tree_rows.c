#include "analysis/tree_rows.h"

#define BRIEF_ROWS 100
#define BRIEF_SHARE 0.005

static int greatest_first(const void *left, const void *right)
{
    const int64_t *a = left, *b = right;
    return (*a < *b) - (*a > *b);
}

/* Keeps the `limit` worthiest. Among equals the earliest stay, so that no row loses its parent. */
static void keep_worthiest(const CallTree *tree, NodeWorth *worth, GArray *rows, unsigned limit)
{
    uint32_t *nodes = (uint32_t *)rows->data;
    g_autofree int64_t *ranked = g_new(int64_t, rows->len);
    for (unsigned i = 0; i < rows->len; i++)
        ranked[i] = worth(&tree->nodes[nodes[i]]);
    qsort(ranked, rows->len, sizeof *ranked, greatest_first);
    int64_t least = ranked[limit - 1];
    unsigned equals = 0, kept = 0;
    for (unsigned i = 0; i < limit; i++)
        equals += ranked[i] == least;

    for (unsigned i = 0; i < rows->len; i++) {
        int64_t value = worth(&tree->nodes[nodes[i]]);
        if (value > least || (value == least && equals > 0)) {
            equals -= value == least;
            nodes[kept++] = nodes[i];
        }
    }
    g_array_set_size(rows, kept);
}

GArray *tree_rows_choose(const CallTree *tree, NodeWorth *worth, const Query *query, Table *table)
{
    double least = query->brief ? BRIEF_SHARE * (double)tree->nodes[0].total : 0;
    GArray *rows = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t node = call_tree_next(tree, 0); node; node = call_tree_next(tree, node))
        if ((double)worth(&tree->nodes[node]) >= least)
            g_array_append_val(rows, node);
    unsigned limit = query->brief ? BRIEF_ROWS : query->top;
    if (limit && rows->len > limit)
        keep_worthiest(tree, worth, rows, limit);

    if (tree->folded_recursion)
        messages_add(table->notes, "Recursive calls are folded into the outermost one.");
    if (rows->len < tree->count - 1)
        messages_add(table->notes, "The %u heaviest of %s rows; --top N or --all shows more.",
                     rows->len, units_count(tree->count - 1).text);
    return rows;
}
