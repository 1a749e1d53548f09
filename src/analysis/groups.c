#include "analysis/groups.h"

#include <string.h>

#include "analysis/keys.h"

static guint hash_key(const void *key)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(((GroupKey *)key)->words); i++)
        hash = key_scramble(hash ^ hash >> 32 ^ ((const GroupKey *)key)->words[i]);
    return (guint)(hash >> 32);
}

static gboolean keys_are_equal(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(GroupKey)) == 0;
}

Groups *groups_new(size_t row_size)
{
    Groups groups = {g_ptr_array_new(),
                     g_hash_table_new_full(hash_key, keys_are_equal, g_free, NULL), row_size};
    return g_memdup2(&groups, sizeof groups);
}

void groups_free(Groups *groups)
{
    g_ptr_array_unref(groups->rows);
    g_hash_table_unref(groups->by_key);
    g_free(groups);
}

/* A row lies just behind its key. */
void *groups_find(const Groups *groups, GroupKey key)
{
    GroupKey *kept = g_hash_table_lookup(groups->by_key, &key);
    return kept ? kept + 1 : NULL;
}

void *groups_row(Groups *groups, GroupKey key)
{
    void *row = groups_find(groups, key);
    if (row)
        return row;
    GroupKey *kept = g_malloc0(sizeof key + groups->row_size);
    *kept = key;
    g_hash_table_add(groups->by_key, kept);
    g_ptr_array_add(groups->rows, kept + 1);
    return kept + 1;
}
