#include "analysis/regions/tree.h"

bool *region_tree_within(const Result *result, const bool *matched)
{
    ResultRegions all = result_regions(result);
    bool *within = g_new0(bool, all.region_count);
    for (uint32_t id = 1; id < all.region_count; id++)
        within[id] = !matched || matched[id] || within[all.regions[id].parent_id];
    return within;
}

static guint hash_name(const void *region)
{
    return g_str_hash(((const StoreRegion *)region)->name);
}

static gboolean are_namesakes(const void *left, const void *right)
{
    const StoreRegion *a = left, *b = right;
    return a->kind == b->kind && g_str_equal(a->name, b->name);
}

uint32_t *region_tree_namesakes(const Result *result)
{
    ResultRegions all = result_regions(result);
    uint32_t *firsts = g_new0(uint32_t, all.region_count);
    g_autoptr(GHashTable) seen = g_hash_table_new(hash_name, are_namesakes);
    for (uint32_t id = 1; id < all.region_count; id++) {
        const StoreRegion *first = g_hash_table_lookup(seen, &all.regions[id]);
        firsts[id] = first ? (uint32_t)(first - all.regions) : id;
        if (!first)
            g_hash_table_add(seen, (void *)&all.regions[id]);
    }
    return firsts;
}

RegionPlace *region_tree_lay_out(const Result *result, const GArray *ids)
{
    ResultRegions all = result_regions(result);
    g_autofree uint32_t *sizes = g_new0(uint32_t, all.region_count);
    for (unsigned i = ids->len; i-- > 0;) {
        uint32_t id = g_array_index(ids, uint32_t, i);
        sizes[all.regions[id].parent_id] += ++sizes[id];
    }
    RegionPlace *places = g_new0(RegionPlace, all.region_count);
    g_autofree uint32_t *next = g_new0(uint32_t, all.region_count); /* for a child */
    for (unsigned i = 0; i < ids->len; i++) {
        uint32_t id = g_array_index(ids, uint32_t, i), parent = all.regions[id].parent_id;
        parent = places[parent].end ? parent : 0;
        uint32_t position = next[parent];
        places[id] =
            (RegionPlace){position, position + sizes[id], parent ? places[parent].depth + 1 : 0};
        next[parent] += sizes[id];
        next[id] = position + 1;
    }
    return places;
}
