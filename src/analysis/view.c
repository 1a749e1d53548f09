#include "analysis/view.h"

#include "analysis/warnings.h"

#define BRIEF_ROWS 30

#define EACH_VIEW(DO)                                                                              \
    DO(summary)                                                                                    \
    DO(functions)                                                                                  \
    DO(lines)                                                                                      \
    DO(modules)                                                                                    \
    DO(top_down)                                                                                   \
    DO(bottom_up)                                                                                  \
    DO(callers)                                                                                    \
    DO(callees)                                                                                    \
    DO(threads)

#define DECLARE(name) extern const View view_##name;
#define LIST(name) &view_##name,

EACH_VIEW(DECLARE)
const View *const views[] = {EACH_VIEW(LIST) NULL};

const View *view_find(const char *name)
{
    const View *const *view = views;
    while (*view && !g_str_equal((*view)->name, name))
        view++;
    return *view;
}

Table *view_run(const View *view, const Query *query, GError **error)
{
    const Selection *selection = query->selection;
    g_autoptr(Table) table = table_new(view->name, view->columns);
    warnings_collect(selection, table->warnings);
    if (selection_is_filtered(selection) && selection->kept.cpu_ns > 0)
        messages_add(table->notes, "Shares are of the %s that the filters keep, of %s in all.",
                     units_time(selection->kept.cpu_ns).text,
                     units_time(selection->whole_run.cpu_ns).text);
    if (!view->fill(query, table, error))
        return NULL;

    unsigned limit = query->brief ? BRIEF_ROWS : query->top;
    if (!table_is_tree(table) && limit && table->rows->len > limit) {
        messages_add(table->notes, "The first %u of %s rows; --top N or --all shows more.", limit,
                     units_count(table->rows->len).text);
        g_array_set_size(table->rows, limit);
    }
    return g_steal_pointer(&table);
}
