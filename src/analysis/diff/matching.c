#include "analysis/diff/matching.h"

#include <string.h>

#include "analysis/diff/module_matching.h"

#define WHOLE_PATH G_MAXUINT
#define AMBIGUOUS G_MAXUINT

/* What compilers number or hash anew in each build: lambdas, closures, OpenMP regions, crates. */
#define SERIAL_NUMBERS                                                                             \
    "(?:\\{(?:lambda|closure|impl|unnamed type|closure_env)|\\$_)\\K[#@]?\\d+|"                    \
    "\\._omp_fn\\K\\.\\d+|\\.func\\K\\d+|::h[0-9a-f]{16}$|\\[[0-9a-f]{8,16}](?=::)"

/* What must agree beside module and name, strictest first. */
typedef struct {
    bool signature;
    unsigned path_parts;
} Criterion;
static const Criterion criteria[] = {{true, WHOLE_PATH}, {true, 3},  {true, 2}, {true, 1},
                                     {true, 0},          {false, 1}, {false, 0}};

typedef struct {
    const Runs *runs;
    Matching *matching;
    ModuleMatching *modules;
    GRegex *serial_numbers;
    GHashTable *renumbered; /* names without their numbers, where the sides disagree on those */
    bool pools_kernel;
} Matcher;

static const char *keep(const Matcher *matcher, char *text)
{
    g_autofree char *owned = text;
    return g_string_chunk_insert_const(matcher->matching->strings, owned);
}

/* NULL if it has none. */
static const char *without_numbers(const Matcher *matcher, const char *name)
{
    if (!strpbrk(name, "0123456789") || !g_regex_match(matcher->serial_numbers, name, 0, NULL))
        return NULL;
    char *plain = g_regex_replace_literal(matcher->serial_numbers, name, -1, 0, "", 0, NULL);
    return plain ? keep(matcher, plain) : NULL;
}

static GHashTable *find_renumbered(const Matcher *matcher)
{
    g_autoptr(GHashTable) sides = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < matcher->runs->count; i++) {
        const Run *run = &matcher->runs->list[i];
        for (uint32_t id = 1; id < run->result->function_count; id++) {
            char *name = (char *)run->result->functions[id].name;
            unsigned seen = GPOINTER_TO_UINT(g_hash_table_lookup(sides, name));
            g_hash_table_insert(sides, name, GUINT_TO_POINTER(seen | 1U << run->side));
        }
    }
    GHashTable *renumbered = g_hash_table_new(NULL, NULL);
    GHashTableIter names;
    g_hash_table_iter_init(&names, sides);
    for (void *name, *seen; g_hash_table_iter_next(&names, &name, &seen);) {
        bool is_shared = GPOINTER_TO_UINT(seen) == (1U << BEFORE | 1U << AFTER);
        const char *plain = is_shared ? NULL : without_numbers(matcher, name);
        if (plain)
            g_hash_table_add(renumbered, (char *)plain);
    }
    return renumbered;
}

/* A brief or an older result has [kernel] alone, as does one of a user who may not see more. */
static bool is_kernel_partly_named(const Runs *runs)
{
    bool is_named = false, is_bare = false;
    for (const Run *run = runs->list; run < runs->list + runs->count; run++) {
        for (uint32_t id = 1; id < run->result->module_count; id++) {
            const StoreModule *module = &run->result->modules[id];
            if (store_module_is_kernel(module) && !module->path)
                *(g_strcmp0(module->names, "kallsyms") == 0 ? &is_named : &is_bare) = true;
        }
    }
    return is_named && is_bare;
}

static CommonFunction describe(const Matcher *matcher, unsigned run, uint32_t id)
{
    const Result *result = matcher->runs->list[run].result;
    const ResultFunction *row = &result->functions[id];
    if (matcher->pools_kernel && store_module_is_kernel(&result->modules[row->module_id]))
        return (CommonFunction){STORE_KERNEL, STORE_KERNEL, .pool = POOL_KERNEL,
                                .is_stand_in = true};
    uint32_t index = ((const uint32_t *)matcher->modules->common->pdata[run])[row->module_id];
    const CommonModule *module = &g_array_index(matcher->modules->modules, CommonModule, index);
    CommonFunction function = {.name = row->name, .module = module->name, .module_index = index};
    const char *offset = row->unnamed ? g_strrstr(row->name, "+0x") : NULL;
    const char *plain = row->unnamed ? NULL : without_numbers(matcher, row->name);
    if (module->is_partly_named) {
        function.pool = POOL_MODULE;
        function.name = keep(matcher, g_strdup_printf("[all of %s]", module->name));
    } else if (offset && module->is_one_build) {
        function.name = keep(matcher, g_strconcat(module->name, offset, NULL));
    } else if (row->unnamed) {
        function.pool = POOL_UNNAMED;
        function.name = keep(matcher, g_strdup_printf("[unnamed in %s]", module->name));
    } else if (plain && !module->is_one_build &&
               g_hash_table_contains(matcher->renumbered, plain)) {
        function.name = plain;
    } else {
        function.signature = row->signature;
        function.file = result->files[row->file_id].path;
        function.line = row->line;
        function.is_stand_in = *row->name == '[' && g_str_equal(row->name, module->name);
    }
    return function;
}

static const char *path_tail(const char *path, unsigned parts)
{
    const char *at = path + strlen(path);
    while (at > path && parts > 0)
        parts -= *--at == '/';
    return at + (*at == '/');
}

static char *key_of(const CommonFunction *function, Criterion criterion)
{
    return g_strdup_printf("%u\n%s\n%s\n%s", function->module_index, function->name,
                           criterion.signature && function->signature ? function->signature : "",
                           function->file ? path_tail(function->file, criterion.path_parts) : "");
}

static GHashTable *key_table_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

/* By key, the index of the one function that has it and no partner yet, or AMBIGUOUS. */
static GHashTable *index_unpaired(const GArray *functions, const uint32_t *partners,
                                  Criterion criterion)
{
    GHashTable *index = key_table_new();
    for (uint32_t i = 1; i < functions->len; i++) {
        if (partners[i])
            continue;
        char *key = key_of(&g_array_index(functions, CommonFunction, i), criterion);
        g_hash_table_insert(index, key,
                            GUINT_TO_POINTER(g_hash_table_contains(index, key) ? AMBIGUOUS : i));
    }
    return index;
}

/* For each of `own`, its index in `known`, or 0. */
static uint32_t *pair_up(const GArray *own, const GArray *known)
{
    uint32_t *known_of = g_new0(uint32_t, own->len);
    g_autofree uint32_t *own_of = g_new0(uint32_t, known->len);
    for (size_t pass = 0; pass < G_N_ELEMENTS(criteria) && known->len > 1; pass++) {
        g_autoptr(GHashTable) own_index = index_unpaired(own, known_of, criteria[pass]);
        g_autoptr(GHashTable) known_index = index_unpaired(known, own_of, criteria[pass]);
        GHashTableIter keys;
        g_hash_table_iter_init(&keys, own_index);
        for (void *key, *value; g_hash_table_iter_next(&keys, &key, &value);) {
            uint32_t mine = GPOINTER_TO_UINT(value);
            uint32_t theirs = GPOINTER_TO_UINT(g_hash_table_lookup(known_index, key));
            if (theirs && theirs != AMBIGUOUS && mine != AMBIGUOUS) {
                known_of[mine] = theirs;
                own_of[theirs] = mine;
            }
        }
    }
    return known_of;
}

static GArray *functions_new(void)
{
    return g_array_set_size(g_array_new(false, true, sizeof(CommonFunction)), 1);
}

/* Appends the run's functions to `own`, those that nothing tells apart as one. Returns by id the
 * index of each. */
static uint32_t *list_distinct(const Matcher *matcher, unsigned run, GArray *own)
{
    uint32_t count = matcher->runs->list[run].result->function_count;
    uint32_t *indices = g_new0(uint32_t, count);
    g_autoptr(GHashTable) seen = key_table_new();
    for (uint32_t id = 1; id < count; id++) {
        CommonFunction function = describe(matcher, run, id);
        g_autofree char *key = key_of(&function, criteria[0]);
        indices[id] = GPOINTER_TO_UINT(g_hash_table_lookup(seen, key));
        if (indices[id])
            continue;
        indices[id] = own->len;
        g_hash_table_insert(seen, g_steal_pointer(&key), GUINT_TO_POINTER(own->len));
        g_array_append_val(own, function);
    }
    return indices;
}

static uint32_t *match_run(const Matcher *matcher, unsigned run)
{
    GArray *known = matcher->matching->functions;
    g_autoptr(GArray) own = functions_new();
    uint32_t *common = list_distinct(matcher, run, own);
    g_autofree uint32_t *known_of = pair_up(own, known);
    for (uint32_t i = 1; i < own->len; i++) {
        if (!known_of[i])
            known_of[i] = g_array_set_size(known, known->len + 1)->len - 1;
        g_array_index(known, CommonFunction, known_of[i]) = g_array_index(own, CommonFunction, i);
    }
    for (uint32_t id = 1; id < matcher->runs->list[run].result->function_count; id++)
        common[id] = known_of[common[id]];
    return common;
}

Matching *matching_new(const Runs *runs)
{
    Matching *matching = g_new(Matching, 1);
    *matching = (Matching){functions_new(), g_ptr_array_new_with_free_func(g_free),
                           g_string_chunk_new(4096)};
    g_autoptr(ModuleMatching) modules = module_matching_new(runs);
    g_autoptr(GRegex) serial_numbers = g_regex_new(SERIAL_NUMBERS, G_REGEX_RAW, 0, NULL);
    Matcher matcher = {runs, matching, modules, serial_numbers,
                       .pools_kernel = is_kernel_partly_named(runs)};
    g_autoptr(GHashTable) renumbered = matcher.renumbered = find_renumbered(&matcher);
    for (unsigned run = 0; run < runs->count; run++)
        g_ptr_array_add(matching->common, match_run(&matcher, run));
    return matching;
}

void matching_free(Matching *matching)
{
    if (!matching)
        return;
    g_array_unref(matching->functions);
    g_ptr_array_unref(matching->common);
    g_string_chunk_free(matching->strings);
    g_free(matching);
}
