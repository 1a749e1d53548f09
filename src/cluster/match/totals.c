/* In time, every rank comes last to a collective by a hair, which would take a row for each pair of
 * ranks. So past a limit the smaller half of the rows lose their late site. */
#include "cluster/match/totals.h"

#include "store/format.h"
#include "store/mpi_writer.h"

#define LEAST_ROWS 65536
#define ROWS_PER_SITE 4

struct Totals {
    GHashTable *named;   /* a set of StoreMpiWaitTotals, as is the next */
    GHashTable *various; /* with no late site */
    size_t limit;
};

static unsigned hash_key(const void *row)
{
    const StoreMpiWaitTotal *total = row;
    return (total->site_id * 0x9e3779b1U + total->late_site_id) * 0x9e3779b1U + total->pattern;
}

static int by_key(const void *left, const void *right)
{
    const StoreMpiWaitTotal *a = left, *b = right;
    if (a->site_id != b->site_id)
        return a->site_id < b->site_id ? -1 : 1;
    if (a->late_site_id != b->late_site_id)
        return a->late_site_id < b->late_site_id ? -1 : 1;
    return a->pattern - b->pattern;
}

static gboolean have_equal_keys(const void *left, const void *right)
{
    return by_key(left, right) == 0;
}

static int by_time(const void *left, const void *right)
{
    const StoreMpiWaitTotal *a = left, *b = right;
    return a->wait_ns != b->wait_ns ? (a->wait_ns < b->wait_ns ? -1 : 1) : by_key(a, b);
}

Totals *totals_new(size_t sites)
{
    Totals totals = {
        .named = g_hash_table_new_full(hash_key, have_equal_keys, g_free, NULL),
        .various = g_hash_table_new_full(hash_key, have_equal_keys, g_free, NULL),
        .limit = LEAST_ROWS + ROWS_PER_SITE * sites,
    };
    return g_memdup2(&totals, sizeof totals);
}

static void add(GHashTable *table, const StoreMpiWaitTotal *more)
{
    StoreMpiWaitTotal *sum = g_hash_table_lookup(table, more);
    if (!sum) {
        g_hash_table_add(table, g_memdup2(more, sizeof *more));
        return;
    }
    sum->waits += more->waits;
    sum->wait_ns = store_tame(sum->wait_ns + more->wait_ns);
    sum->longest_ns = MAX(sum->longest_ns, more->longest_ns);
}

static void append_row(void *row, G_GNUC_UNUSED void *value, void *rows)
{
    g_array_append_vals(rows, row, 1);
}

static GArray *list(GHashTable *table, GCompareFunc order)
{
    GArray *rows = g_array_new(false, false, sizeof(StoreMpiWaitTotal));
    g_hash_table_foreach(table, append_row, rows);
    g_array_sort(rows, order);
    return rows;
}

static void fold_smaller_half(Totals *totals)
{
    g_autoptr(GArray) rows = list(totals->named, by_time);
    for (unsigned i = 0; i < rows->len / 2; i++) {
        StoreMpiWaitTotal *row = &g_array_index(rows, StoreMpiWaitTotal, i);
        g_hash_table_remove(totals->named, row);
        row->late_site_id = 0;
        add(totals->various, row);
    }
}

void totals_add(Totals *totals, const StoreMpiWait *wait)
{
    int64_t wait_ns = wait->end_ns - wait->start_ns;
    add(totals->named, &(StoreMpiWaitTotal){wait->site_id, wait->late_site_id, wait->pattern, 1,
                                            wait_ns, wait_ns});
    if (g_hash_table_size(totals->named) > totals->limit)
        fold_smaller_half(totals);
}

static void write_and_free(GHashTable *table, StoreWriter *writer)
{
    g_autoptr(GArray) rows = list(table, by_key);
    for (unsigned i = 0; i < rows->len; i++)
        store_writer_add_mpi_wait_total(writer, &g_array_index(rows, StoreMpiWaitTotal, i));
    g_hash_table_unref(table);
}

void totals_finish(Totals *totals, StoreWriter *writer)
{
    write_and_free(totals->named, writer);
    write_and_free(totals->various, writer);
    g_free(totals);
}
