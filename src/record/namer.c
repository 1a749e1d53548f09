#include "record/namer.h"

#include <inttypes.h>

#define UNKNOWN_FUNCTION "[unknown]"

/* So that nobody takes the cost of measuring for their program's. */
#define OWN_CODE_MARK "[dwell] "

struct Namer {
    SymbolsEffort effort;
    GHashTable *symbols;       /* by Module */
    GHashTable *named_modules; /* Module, by quark: those that only a name shows */
    GStringChunk *text;
    GArray *found; /* SymbolFrame */
    const Module *_Atomic current;
};

Namer *namer_new(SymbolsEffort effort)
{
    Namer *namer = g_new(Namer, 1);
    *namer = (Namer){
        .effort = effort,
        .symbols = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)symbols_free),
        .named_modules = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .text = g_string_chunk_new(4096),
        .found = g_array_new(false, false, sizeof(SymbolFrame)),
    };
    return namer;
}

void namer_free(Namer *namer)
{
    g_hash_table_unref(namer->symbols);
    g_hash_table_unref(namer->named_modules);
    g_string_chunk_free(namer->text);
    g_array_unref(namer->found);
    g_free(namer);
}

void names_free(Names *names)
{
    g_array_unref(names->modules);
    g_array_unref(names->locations);
    g_array_unref(names->frames);
    g_array_unref(names->objects);
    g_free(names);
}

const Module *namer_current_module(const Namer *namer)
{
    return namer->current;
}

static const char *keep(Namer *namer, const char *text)
{
    return text ? g_string_chunk_insert_const(namer->text, text) : NULL;
}

Symbols *namer_symbols(Namer *namer, const Module *module)
{
    const OpenedFile *file = &module->file;
    if (!file->image || elf_image_was_overwritten(file->image))
        return NULL;
    Symbols *symbols = g_hash_table_lookup(namer->symbols, module);
    if (!symbols) {
        symbols = symbols_open(file->image, file->path, file->root, namer->effort);
        g_hash_table_insert(namer->symbols, (void *)module, symbols);
    }
    return symbols;
}

/* Paths are given as the program sees them. */
static const char *keep_without_root(Namer *namer, const char *text, const char *root)
{
    if (!text || !root)
        return keep(namer, text);
    g_autoptr(GString) plain = g_string_new(text);
    g_string_replace(plain, root, "", 0);
    return keep(namer, plain->str);
}

static StoreModule describe_module(Namer *namer, const Module *module, Symbols *symbols)
{
    static const char *const sources[] = {
        [SYMBOLS_FROM_NOTHING] = "none",         [SYMBOLS_FROM_EXPORTS] = "exports",
        [SYMBOLS_FROM_SYMBOL_TABLE] = "symbols", [SYMBOLS_FROM_GO_TABLE] = "pclntab",
        [SYMBOLS_FROM_DWARF] = "dwarf",
    };
    const OpenedFile *file = &module->file;
    StoreModule row = {.id = module_row_id(module), .name = module->name, .path = file->path};
    if (module->kernel_symbols && kernel_symbols_are_ready(module->kernel_symbols))
        row.names = "kallsyms";
    else if (module->is_generated)
        row.names = "jit";
    else if (module->id == MODULE_ANONYMOUS || module->id >= MODULE_FIRST_FILE)
        row.names = sources[SYMBOLS_FROM_NOTHING];
    if (file->image)
        row.build_id = elf_image_build_id(file->image);
    if (!symbols) {
        row.problem = file->image ? "the file was overwritten during the run" : file->problem;
        return row;
    }
    SymbolsStatus status = symbols_status(symbols);
    row.names = sources[status.source];
    row.debug_path = keep_without_root(namer, status.debug_path, file->root);
    row.problem = keep_without_root(namer, status.problem, file->root);
    row.remedy = keep(namer, status.remedy);
    return row;
}

/* The nearest exported name would be a lie, so code without a name goes by where it starts. */
static StoreFrame made_up_frame(Namer *namer, const NewLocation *location, bool is_readable)
{
    static const char *const kernel_stand_ins[] = {
        [KERNEL_ENTRY] = STORE_KERNEL,
        [KERNEL_HARD_INTERRUPT] = STORE_HARD_INTERRUPT,
        [KERNEL_SOFT_INTERRUPT] = STORE_SOFT_INTERRUPT,
    };
    const Module *module = location->module;
    if (module->id == MODULE_KERNEL && location->address < G_N_ELEMENTS(kernel_stand_ins))
        return (StoreFrame){.function = kernel_stand_ins[location->address]};
    if (module->id != MODULE_ANONYMOUS && module->id < MODULE_FIRST_FILE)
        return (StoreFrame){.function = module->name};
    if (!is_readable)
        return (StoreFrame){.function = UNKNOWN_FUNCTION, .unnamed = true};
    g_autofree char *name = g_strdup_printf("%s+0x%" PRIx64, module->name,
                                            module_function_start(module, location->address));
    return (StoreFrame){.function = keep(namer, name), .unnamed = true};
}

/* A wrapper goes by the name that the program called, which MPI's own frames may not show. */
static StoreFrame own_frame(Namer *namer, StoreFrame frame)
{
    const char *name = frame.function;
    name += g_str_has_prefix(name, "wrap_") ? strlen("wrap_") : 0;
    if (g_str_has_prefix(name, "MPI") || g_str_has_prefix(name, "PMPI"))
        return (StoreFrame){.function = strchr(name, 'M')};
    g_autofree char *marked = g_strconcat(OWN_CODE_MARK, frame.function, NULL);
    frame.function = keep(namer, marked);
    return frame;
}

static void add_found(Namer *namer, const NewLocation *location, bool is_readable, Names *names)
{
    NamedLocation named = {*location, names->frames->len, 0};
    for (guint i = 0; i < namer->found->len; i++) {
        const SymbolFrame *found = &g_array_index(namer->found, SymbolFrame, i);
        StoreFrame frame = {
            found->function, found->signature, found->function_file, found->function_line,
            false,           found->file,      found->line};
        if (location->module->is_agent)
            frame = own_frame(namer, frame);
        g_array_append_val(names->frames, frame);
    }
    if (namer->found->len == 0) {
        StoreFrame frame = made_up_frame(namer, location, is_readable);
        g_array_append_val(names->frames, frame);
    }
    named.frame_count = names->frames->len - named.first_frame;
    g_array_append_val(names->locations, named);
}

static void name_location(Namer *namer, Symbols *symbols, const NewLocation *location, Names *names)
{
    g_array_set_size(namer->found, 0);
    if (symbols)
        symbols_resolve(symbols, location->address, namer->found);
    add_found(namer, location, symbols != NULL, names);
}

/* Every namer must give it the same id, and one that no file's module can have. */
static const Module *named_module(Namer *namer, Module pattern, const char *name)
{
    g_autofree char *key = g_strconcat(pattern.is_generated ? "jit " : "", name, NULL);
    GQuark quark = g_quark_from_string(key);
    Module *module = g_hash_table_lookup(namer->named_modules, GUINT_TO_POINTER(quark));
    if (!module) {
        pattern.id = LOCATION_MODULE_LIMIT + quark;
        pattern.name = (char *)g_intern_string(name);
        module = g_memdup2(&pattern, sizeof pattern);
        g_hash_table_insert(namer->named_modules, GUINT_TO_POINTER(quark), module);
    }
    return module;
}

/* Returns the module under which it shows. */
static const Module *name_generated_location(Namer *namer, NewLocation location, Names *names)
{
    const GeneratedName *name = location.name;
    g_array_set_size(namer->found, 0);
    const char *module =
        jit_spell(name->frames, name->count, name->runtimes, namer->text, namer->found);
    location.module = named_module(namer, (Module){.is_generated = true}, module);
    add_found(namer, &location, false, names);
    return location.module;
}

/* Returns the module that it turns out to be in. */
static const Module *name_kernel_location(Namer *namer, const NewLocation *location, Names *names)
{
    const Module *module = location->module;
    KernelPlace place = kernel_symbols_find(module->kernel_symbols, location->address);
    if (place.module)
        module = named_module(
            namer, (Module){.file.path = module->name, .kernel_symbols = module->kernel_symbols},
            place.module);
    NamedLocation named = {{location->id, module, place.offset}, names->frames->len, 1};
    StoreFrame frame = {.function = place.function ?: UNKNOWN_FUNCTION, .unnamed = !place.function};
    g_array_append_val(names->frames, frame);
    g_array_append_val(names->locations, named);
    return module;
}

static void name_variables(Namer *namer, const GArray *new_objects, Names *names)
{
    for (guint i = 0; i < new_objects->len; i++) {
        const NewObject *object = &g_array_index(new_objects, NewObject, i);
        if (!object->module)
            continue;
        StoreObject row = object->row;
        Symbols *symbols = namer_symbols(namer, object->module);
        row.name = symbols ? symbols_name_variable(symbols, object->address) : NULL;
        g_array_append_val(names->objects, row);
    }
}

Names *namer_name(Namer *namer, const GArray *new_locations, const GArray *new_objects)
{
    Names *names = g_new(Names, 1);
    *names = (Names){g_array_new(false, false, sizeof(StoreModule)),
                     g_array_new(false, false, sizeof(NamedLocation)),
                     g_array_new(false, false, sizeof(StoreFrame)),
                     g_array_new(false, false, sizeof(StoreObject))};
    g_autoptr(GHashTable) used = g_hash_table_new(NULL, NULL);
    bool has_seen_kernel = false;
    for (guint i = 0; i < new_locations->len; i++) {
        const NewLocation *location = &g_array_index(new_locations, NewLocation, i);
        namer->current = location->module;
        if (location->name) {
            g_hash_table_insert(used, (void *)name_generated_location(namer, *location, names),
                                NULL);
            continue;
        }
        KernelSymbols *kernel = location->module->kernel_symbols;
        if (kernel && is_kernel_address(location->address)) {
            if (!has_seen_kernel)
                kernel_symbols_expire(kernel);
            has_seen_kernel = true;
            g_hash_table_insert(used, (void *)name_kernel_location(namer, location, names), NULL);
            continue;
        }
        Symbols *symbols = NULL;
        if (!g_hash_table_lookup_extended(used, location->module, NULL, (void **)&symbols)) {
            symbols = namer_symbols(namer, location->module);
            g_hash_table_insert(used, (void *)location->module, symbols);
        }
        name_location(namer, symbols, location, names);
    }

    GHashTableIter modules;
    g_hash_table_iter_init(&modules, used);
    for (void *module = NULL, *symbols = NULL;
         g_hash_table_iter_next(&modules, &module, &symbols);) {
        StoreModule row = describe_module(namer, module, symbols);
        g_array_append_val(names->modules, row);
    }
    name_variables(namer, new_objects, names);
    namer->current = NULL;
    return names;
}
