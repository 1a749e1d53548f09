#include "analysis/calls/variants.h"

/* The counted calls from one place into one library that is not patched itself. */
typedef struct {
    int64_t key;
    uint32_t callee_id;
    bool has_several;
} Site;

static uint32_t module_at(const Result *result, uint32_t location_id)
{
    return result->functions[result_callee(result, location_id)].module_id;
}

static int64_t site_key(const Result *result, uint32_t caller_id, uint32_t callee_id)
{
    return (int64_t)caller_id * result->module_count + module_at(result, callee_id);
}

static GHashTable *find_sites(const Result *result)
{
    g_autofree bool *is_patched = g_new0(bool, result->module_count);
    for (uint32_t i = 1; i < result->coverage_count; i++)
        is_patched[result->coverage[i].module_id] = result->coverage[i].patched > 0;
    GHashTable *sites = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    for (uint32_t i = 1; i < result->call_count; i++) {
        const StoreCall *call = &result->calls[i];
        if (!call->caller_id || is_patched[module_at(result, call->callee_id)])
            continue;
        Site site = {site_key(result, call->caller_id, call->callee_id), call->callee_id};
        Site *known = g_hash_table_lookup(sites, &site);
        if (known)
            known->has_several |= known->callee_id != call->callee_id;
        else
            g_hash_table_add(sites, g_memdup2(&site, sizeof site));
    }
    return sites;
}

/* The location of the function that was called to make this stack's last frame; 0 if not known. */
static uint32_t called_for(const Result *result, GHashTable *sites, ResultStack stack)
{
    int64_t key = site_key(result, result->stacks[stack.parent_id].location_id, stack.location_id);
    const Site *site = g_hash_table_lookup(sites, &key);
    return site && !site->has_several ? site->callee_id : 0;
}

ResultStack *variants_rename(const Result *result)
{
    ResultStack *stacks = g_memdup2(result->stacks, result->stack_count * sizeof *stacks);
    g_autoptr(GHashTable) sites = find_sites(result);
    g_autofree bool *does_own_work = g_new0(bool, result->function_count);
    for (uint32_t id = 1; id < result->stack_count; id++) {
        uint32_t called = called_for(result, sites, stacks[id]);
        if (called &&
            result_callee(result, called) == result_callee(result, stacks[id].location_id))
            does_own_work[result_callee(result, called)] = true;
    }
    for (uint32_t id = 1; id < result->stack_count; id++) {
        uint32_t called = called_for(result, sites, stacks[id]);
        if (called && !does_own_work[result_callee(result, called)])
            stacks[id].location_id = called;
    }
    return stacks;
}
