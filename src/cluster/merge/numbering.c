#include "cluster/merge/numbering.h"

typedef struct Entry {
    RowKey key;
    Exemplar exemplar;
    uint32_t id;
    const MergePart *last_part;
    /* Entries with one key form a list. The first knows the one that `last_part` took last. */
    struct Entry *twin, *last_taken;
} Entry;

struct Numbering {
    GHashTable *by_key;
    GPtrArray *by_id; /* less 1 */
};

static guint hash_key(const void *data)
{
    const RowKey *key = data;
    uint64_t mixed = (key->first * 0x9e3779b97f4a7c15U + key->second) * 0x9e3779b97f4a7c15U;
    return (guint)(mixed >> 32) ^ (key->text ? g_str_hash(key->text) : 0);
}

static gboolean equal_keys(const void *left, const void *right)
{
    const RowKey *a = left, *b = right;
    return a->first == b->first && a->second == b->second && g_strcmp0(a->text, b->text) == 0;
}

Numbering *numbering_new(void)
{
    Numbering *numbering = g_new(Numbering, 1);
    *numbering =
        (Numbering){g_hash_table_new(hash_key, equal_keys), g_ptr_array_new_with_free_func(g_free)};
    return numbering;
}

void numbering_free(Numbering *numbering)
{
    g_hash_table_unref(numbering->by_key);
    g_ptr_array_unref(numbering->by_id);
    g_free(numbering);
}

static Entry *add_entry(Numbering *numbering, RowKey key, Exemplar row)
{
    Entry *entry = g_new(Entry, 1);
    *entry = (Entry){key, row, numbering->by_id->len + 1};
    g_ptr_array_add(numbering->by_id, entry);
    return entry;
}

uint32_t numbering_add(Numbering *numbering, RowKey key, Exemplar row)
{
    Entry *first = g_hash_table_lookup(numbering->by_key, &key);
    if (!first)
        g_hash_table_add(numbering->by_key, first = add_entry(numbering, key, row));
    Entry *entry = first;
    if (first->last_part == row.part) {
        if (!first->last_taken->twin)
            first->last_taken->twin = add_entry(numbering, key, row);
        entry = first->last_taken->twin;
    }
    first->last_part = row.part;
    first->last_taken = entry;
    if (row.quality > entry->exemplar.quality)
        entry->exemplar = row;
    return entry->id;
}

uint32_t numbering_last_id(const Numbering *numbering)
{
    return numbering->by_id->len;
}

const Exemplar *numbering_exemplar(const Numbering *numbering, uint32_t id)
{
    return &((const Entry *)numbering->by_id->pdata[id - 1])->exemplar;
}
