#include "output/page/shortlist.h"

struct Shortlist {
    unsigned most_rows;
    GArray *rows; /* up to twice as many */
    bool is_full;
    Candidate first_out;    /* the heaviest of those that were cut */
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
    if (a->weight != b->weight)
        return a->weight < b->weight ? 1 : -1;
    for (unsigned i = 0; i < SHORTLIST_COLUMNS; i++)
        if (a->values[i] != b->values[i])
            return a->values[i] < b->values[i] ? -1 : 1;
    return 0;
}

static int by_first_column(const void *left, const void *right)
{
    const Candidate *a = left, *b = right;
    return (a->values[0] > b->values[0]) - (a->values[0] < b->values[0]);
}

bool shortlist_admits(const Shortlist *list, const Candidate *candidate)
{
    return !list->is_full || heaviest_first(candidate, &list->first_out) < 0;
}

bool shortlist_is_full(const Shortlist *list)
{
    return list->is_full;
}

static void cut(Shortlist *list)
{
    GArray *rows = list->rows;
    if (rows->len <= list->most_rows)
        return;
    g_array_sort(rows, heaviest_first);
    list->first_out = g_array_index(rows, Candidate, list->most_rows);
    list->is_full = true;
    unsigned kept = rows->len;
    while (kept > 0 && !shortlist_admits(list, &g_array_index(rows, Candidate, kept - 1)))
        list->left_out[g_array_index(rows, Candidate, --kept).is_wanted]++;
    g_array_set_size(rows, kept);
}

void shortlist_offer(Shortlist *list, const Candidate *candidate)
{
    if (!shortlist_admits(list, candidate))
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
