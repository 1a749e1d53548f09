#include "analysis/diff/module_matching.h"

#include <string.h>

#define LEAST_OVERLAP 0.5

/* A module as one run has it. */
typedef struct {
    const StoreModule *row;
    bool is_program;
    GHashTable *names; /* of its functions */
} Sighting;

/* How well two modules agree in one respect; 0 if they do not. */
typedef double Likeness(const Sighting *a, const Sighting *b);

static double same_name(const Sighting *a, const Sighting *b)
{
    return g_str_equal(a->row->name, b->row->name);
}

static double same_build(const Sighting *a, const Sighting *b)
{
    return a->row->build_id && g_strcmp0(a->row->build_id, b->row->build_id) == 0;
}

/* Without the version: "libfoo", of libfoo.so.1 and of libfoo-2.3.so. */
static size_t stem_length(const char *name)
{
    size_t length = strcspn(name, ".");
    for (size_t i = 0; i < length; i++)
        if (name[i] == '-' && g_ascii_isdigit(name[i + 1]))
            return i;
    return length;
}

static double same_stem(const Sighting *a, const Sighting *b)
{
    size_t length = stem_length(a->row->name);
    return length == stem_length(b->row->name) && strncmp(a->row->name, b->row->name, length) == 0;
}

static double both_programs(const Sighting *a, const Sighting *b)
{
    return a->is_program && b->is_program;
}

static double same_functions(const Sighting *a, const Sighting *b)
{
    if (g_hash_table_size(a->names) > g_hash_table_size(b->names))
        return same_functions(b, a);
    double shared = 0;
    GHashTableIter names;
    g_hash_table_iter_init(&names, a->names);
    for (void *name; g_hash_table_iter_next(&names, &name, NULL);)
        shared += g_hash_table_contains(b->names, name);
    return shared > LEAST_OVERLAP * g_hash_table_size(a->names) ? shared : 0;
}

/* The surest first. */
static Likeness *const likenesses[] = {same_name, same_build, same_stem, both_programs,
                                       same_functions};

static void sighting_clear(void *sighting)
{
    g_clear_pointer(&((Sighting *)sighting)->names, g_hash_table_unref);
}

static GArray *sightings_new(unsigned count)
{
    GArray *sightings = g_array_set_size(g_array_new(false, true, sizeof(Sighting)), count);
    g_array_set_clear_func(sightings, sighting_clear);
    return sightings;
}

static GArray *sightings_of(const Result *result)
{
    GArray *sightings = sightings_new(result->module_count);
    Sighting *list = (Sighting *)sightings->data;
    for (uint32_t id = 1; id < result->module_count; id++) {
        const StoreModule *row = &result->modules[id];
        list[id] = (Sighting){row, g_strcmp0(row->name, result->run.program) == 0,
                              g_hash_table_new(g_str_hash, g_str_equal)};
    }
    for (uint32_t id = 1; id < result->function_count; id++) {
        const ResultFunction *function = &result->functions[id];
        /* Every program has these. */
        if (!function->unnamed && !g_str_equal(function->name, "_start"))
            g_hash_table_add(list[function->module_id].names, (char *)function->name);
    }
    return sightings;
}

static uint32_t find_likest(const GArray *known, const bool *taken, const Sighting *module,
                            Likeness *likeness)
{
    uint32_t likest = 0;
    double best = 0;
    for (uint32_t i = 1; i < known->len; i++) {
        if (taken[i] && likeness != same_name)
            continue;
        double score = likeness(&g_array_index(known, Sighting, i), module);
        likest = score > best ? i : likest;
        best = MAX(best, score);
    }
    return likest;
}

static bool has_own_names(const StoreModule *module)
{
    return g_strcmp0(module->names, "dwarf") == 0 || g_strcmp0(module->names, "symbols") == 0 ||
           g_strcmp0(module->names, "pclntab") == 0;
}

static void note_sighting(CommonModule *common, const Sighting *first, const Sighting *module)
{
    common->name = module->row->name;
    common->is_one_build &= same_build(first, module) > 0;
    common->is_partly_named |= has_own_names(first->row) != has_own_names(module->row);
}

/* `known` has the first sighting of each of `modules`. */
static uint32_t *match_run(const Result *result, GArray *modules, GArray *known)
{
    g_autoptr(GArray) sightings = sightings_of(result);
    Sighting *own = (Sighting *)sightings->data;
    uint32_t *common = g_new0(uint32_t, result->module_count);
    g_autofree bool *taken = g_new0(bool, known->len);
    for (size_t pass = 0; pass < G_N_ELEMENTS(likenesses); pass++) {
        for (uint32_t id = 1; id < result->module_count; id++) {
            if (!common[id])
                common[id] = find_likest(known, taken, &own[id], likenesses[pass]);
            taken[common[id]] = true;
        }
    }
    uint32_t first_added = known->len;
    for (uint32_t id = 1; id < result->module_count; id++) {
        for (uint32_t i = first_added; i < known->len && !common[id]; i++)
            common[id] = same_name(&g_array_index(known, Sighting, i), &own[id]) > 0 ? i : 0;
        if (!common[id]) {
            common[id] = known->len;
            g_hash_table_ref(own[id].names);
            g_array_append_val(known, own[id]);
            g_array_append_val(modules, (CommonModule){.is_one_build = true});
        }
        note_sighting(&g_array_index(modules, CommonModule, common[id]),
                      &g_array_index(known, Sighting, common[id]), &own[id]);
    }
    return common;
}

ModuleMatching *module_matching_new(const Runs *runs)
{
    ModuleMatching *matching = g_new(ModuleMatching, 1);
    matching->modules = g_array_set_size(g_array_new(false, true, sizeof(CommonModule)), 1);
    matching->common = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) known = sightings_new(1);
    for (unsigned i = 0; i < runs->count; i++)
        g_ptr_array_add(matching->common,
                        match_run(runs->list[i].result, matching->modules, known));
    return matching;
}

void module_matching_free(ModuleMatching *matching)
{
    g_array_unref(matching->modules);
    g_ptr_array_unref(matching->common);
    g_free(matching);
}
