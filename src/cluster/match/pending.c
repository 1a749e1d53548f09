#include "cluster/match/pending.h"

#include <string.h>

static unsigned hash_key(const void *pointer)
{
    const PendingKey *key = pointer;
    const uint64_t words[] = {key->communicator, key->ordinal, key->from, key->to, key->tag};
    uint64_t hash = key->world;
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        hash = (hash ^ (hash >> 32) ^ words[i]) * UINT64_C(0x9e3779b97f4a7c15);
    return hash >> 32;
}

static gboolean are_equal_keys(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(PendingKey)) == 0;
}

GHashTable *pending_table_new(GDestroyNotify end)
{
    return g_hash_table_new_full(hash_key, are_equal_keys, end, NULL);
}

static void add_time(void *entry, G_GNUC_UNUSED void *value, void *sum)
{
    *(__int128 *)sum += ((const Pending *)entry)->since_ns;
}

static gboolean is_old(void *entry, G_GNUC_UNUSED void *value, void *mean)
{
    return ((const Pending *)entry)->since_ns <= *(__int128 *)mean;
}

void pending_table_thin_out(GHashTable *table)
{
    __int128 time_ns = 0;
    g_hash_table_foreach(table, add_time, &time_ns);
    time_ns /= MAX(g_hash_table_size(table), 1);
    g_hash_table_foreach_remove(table, is_old, &time_ns);
}
