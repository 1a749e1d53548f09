#include "output/tree_guides.h"

#define GUIDE_WIDTH 2

static unsigned depth_of(const Table *table, unsigned row)
{
    return (unsigned)table_row(table, row)[0].integer;
}

static bool *find_rows_with_later_sibling(const Table *table)
{
    unsigned rows = table->rows->len;
    bool *has_later = g_new0(bool, rows);
    g_autofree bool *seen_at_depth = g_new0(bool, rows + 1);
    for (unsigned row = rows; row-- > 0;) {
        unsigned depth = depth_of(table, row);
        has_later[row] = seen_at_depth[depth];
        seen_at_depth[depth] = true;
        seen_at_depth[depth + 1] = false;
    }
    return has_later;
}

static char *join_guides(const GPtrArray *guides, const Glyphs *glyphs, int width)
{
    GString *text = g_string_new(NULL);
    unsigned room = width / GUIDE_WIDTH, first = 0;
    if (guides->len > room) {
        g_string_append(text, glyphs->ellipsis);
        first = guides->len - room + 2;
    }
    for (unsigned i = first; i < guides->len; i++)
        g_string_append(text, guides->pdata[i]);
    return g_string_free(text, false);
}

GPtrArray *tree_guides(const Table *table, const Glyphs *glyphs, int width)
{
    unsigned rows = table->rows->len;
    g_autofree bool *has_later = find_rows_with_later_sibling(table);
    GPtrArray *texts = g_ptr_array_new_full(rows, g_free);
    g_autoptr(GPtrArray) guides = g_ptr_array_new();
    g_autofree unsigned *guides_at_depth = g_new0(unsigned, rows + 1);
    bool follows_only_child = false;
    for (unsigned row = 0; row < rows; row++) {
        unsigned depth = depth_of(table, row);
        bool is_first = row > 0 && depth > depth_of(table, row - 1);
        bool is_only = is_first && !has_later[row];
        /* An only child stands where its parent does; a fork below it starts under its name. */
        if (is_first && follows_only_child && is_only)
            guides_at_depth[depth]--;
        g_ptr_array_set_size(guides, (int)guides_at_depth[depth]);
        if (depth > 0) {
            const char *fork = has_later[row] ? glyphs->branch : glyphs->last_branch;
            g_ptr_array_add(guides, (char *)(is_only ? glyphs->only_child : fork));
        }
        g_ptr_array_add(texts, join_guides(guides, glyphs, width));
        if (depth > 0)
            guides->pdata[guides->len - 1] = (char *)(has_later[row] ? glyphs->trunk : "  ");
        guides_at_depth[depth + 1] = guides->len;
        follows_only_child = is_only;
    }
    return texts;
}
