/* Time is cut into cells of a power of two. A first pass counts the rows that each such grain would
 * give, and the second adds up with the finest that fits. */
#include "output/page/coarse.h"

#define GRAINS 64

struct Coarsener {
    const CoarseTable *coarse;
    GHashTable *latest; /* the last piece of each kind */
    PageTable *table;   /* NULL in the first pass */
    /* These two are by `is_wanted`. A piece counts under the finest grain at which it joins the one
     * before it. Grain N has cells of 2^(N-1) ns, and grain 0 joins nothing. */
    size_t joining[2][GRAINS + 1];
    unsigned grain[2];
};

static guint hash_kind(const void *key)
{
    const Piece *piece = key;
    return (piece->owner * 2654435761U) ^ (piece->stack * 40503U) ^ (piece->cause << 8) ^
           piece->bin;
}

static gboolean is_same_kind(const void *left, const void *right)
{
    const Piece *a = left, *b = right;
    return a->owner == b->owner && a->stack == b->stack && a->bin == b->bin && a->cause == b->cause;
}

/* GRAINS if there is none. */
static unsigned joining_grain(const Piece *last, const Piece *next)
{
    if (!last || last->is_wanted != next->is_wanted)
        return GRAINS;
    uint64_t differing = (uint64_t)(last->end_ns ^ next->end_ns);
    return MIN(g_bit_storage(differing) + 1, GRAINS - 1);
}

void coarsener_add(Coarsener *coarsener, const Piece *piece)
{
    Piece *last = g_hash_table_lookup(coarsener->latest, piece);
    unsigned grain = joining_grain(last, piece);
    coarsener->joining[piece->is_wanted][grain]++;
    if (!last) {
        g_hash_table_add(coarsener->latest, g_memdup2(piece, sizeof *piece));
    } else if (grain > coarsener->grain[piece->is_wanted]) {
        if (coarsener->table)
            coarsener->coarse->write(coarsener->table, last);
        *last = *piece;
    } else {
        last->start_ns = MIN(last->start_ns, piece->start_ns);
        last->end_ns = MAX(last->end_ns, piece->end_ns);
        last->peak = MAX(last->peak, piece->peak);
        for (unsigned i = 0; i < PIECE_SUMS; i++)
            last->sums[i] += piece->sums[i];
    }
}

static unsigned finest_grain(const size_t *joining, size_t most_rows)
{
    size_t joinable = 0;
    for (unsigned grain = 0; grain < GRAINS; grain++)
        joinable += joining[grain];
    unsigned grain = 0;
    while (joinable > 0 && joinable + joining[GRAINS] > most_rows)
        joinable -= joining[++grain];
    return grain;
}

static int by_kind(const void *left, const void *right)
{
    const Piece *a = left, *b = right;
    if (a->owner != b->owner)
        return a->owner < b->owner ? -1 : 1;
    if (a->cause != b->cause)
        return a->cause < b->cause ? -1 : 1;
    return a->stack != b->stack ? (a->stack < b->stack ? -1 : 1) : a->bin - b->bin;
}

bool page_coarsen(Page *page, const CoarseTable *coarse, GError **error)
{
    g_autoptr(GHashTable) latest = g_hash_table_new_full(hash_kind, is_same_kind, g_free, NULL);
    Coarsener coarsener = {coarse, latest};
    if (!coarse->read(page, &coarsener, coarse->input, error))
        return false;

    json_t *cells = json_array();
    for (unsigned is_wanted = 0; is_wanted < 2; is_wanted++) {
        unsigned grain = finest_grain(coarsener.joining[is_wanted], coarse->most_rows);
        coarsener.grain[is_wanted] = grain;
        json_array_append_new(cells, json_integer(grain ? (json_int_t)1 << (grain - 1) : 0));
    }
    g_autofree char *name = g_strconcat(coarse->name, "Grain", NULL);
    page_put(page, name, cells);

    g_hash_table_remove_all(latest);
    coarsener.table = page_table(page, coarse->name, coarse->columns);
    if (!coarse->read(page, &coarsener, coarse->input, error))
        return false;
    g_autoptr(GList) rest = g_list_sort(g_hash_table_get_keys(latest), by_kind);
    for (const GList *link = rest; link; link = link->next)
        coarse->write(coarsener.table, link->data);
    return true;
}
