#include "output/page/shortlist.h"

struct Shortlist {
    unsigned most_rows;
    GArray *rows; /* up to twice as many */
    bool is_full;
    Candidate lightest;     /* of those that stayed when it was last cut */
    json_int_t left_out[2]; /* by `is_wanted` */
};

Shortlist *shortlist_new(unsigned most_rows)
{
    Shortlist *list = g_new0(Shortlist, 1);
    list->most_rows = most_rows;
    list->rows = g_array_new(false, false, sizeof(Candidate));
    return list;
}

void shortlist_free(Shortlist *list)
{
    g_array_unref(list->rows);
    g_free(list);
}

static int heaviest_first(const void *left, const void *right)
{
    const Candidate *a = left, *b = right;
    if (a->is_wanted != b->is_wanted)
        return b->is_wanted - a->is_wanted;
    return (a->weight < b->weight) - (a->weight > b->weight);
}

static int by_first_column(const void *left, const void *right)
{
    const Candidate *a = left, *b = right;
    return (a->values[0] > b->values[0]) - (a->values[0] < b->values[0]);
}

static void cut(Shortlist *list)
{
    if (list->rows->len <= list->most_rows)
        return;
    g_array_sort(list->rows, heaviest_first);
    for (unsigned i = list->most_rows; i < list->rows->len; i++)
        list->left_out[g_array_index(list->rows, Candidate, i).is_wanted]++;
    g_array_set_size(list->rows, list->most_rows);
    list->lightest = g_array_index(list->rows, Candidate, list->most_rows - 1);
    list->is_full = true;
}

void shortlist_offer(Shortlist *list, const Candidate *candidate)
{
    if (list->is_full && heaviest_first(candidate, &list->lightest) >= 0)
        list->left_out[candidate->is_wanted]++;
    else if (g_array_append_vals(list->rows, candidate, 1)->len == 2 * list->most_rows)
        cut(list);
}

const GArray *shortlist_put(Shortlist *list, Page *page, const char *name, const char *columns)
{
    cut(list);
    g_array_sort(list->rows, by_first_column);
    PageTable *table = page_table(page, name, columns);
    for (unsigned i = 0; i < list->rows->len; i++)
        page_add_row(table, g_array_index(list->rows, Candidate, i).values, page_width(table));
    g_autofree char *key = g_strconcat(name, "LeftOut", NULL);
    page_put(page, key, json_pack("[II]", list->left_out[0], list->left_out[1]));
    return list->rows;
}
