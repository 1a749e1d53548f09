#include "import/pprof_code.h"

#include "record/hash.h"
#include "symbols/names.h"

/* What all functions of one name share. */
typedef struct {
    const PprofFunction *definition;
    SymbolFrame spelling;
} Name;

struct PprofCode {
    PprofFile *file;
    NamedStacks *stacks;
    GHashTable *mappings, *functions, *locations; /* by id, the row */
    GHashTable *names;                            /* by the text's index, a Name */
    uint32_t *location_ids;                       /* by row, the result's; 0 until it is needed */
};

/* Each row begins with its id. */
static GHashTable *index_rows(PprofFile *file, GArray *rows)
{
    GHashTable *by_id = g_hash_table_new(hash_word_key, NULL);
    for (size_t i = 0; i < rows->len; i++) {
        uint64_t *row = (void *)(rows->data + i * g_array_get_element_size(rows));
        if (!g_hash_table_insert(by_id, GSIZE_TO_POINTER(*row), row))
            file->problem = "it gives one id to two locations, functions or mappings";
    }
    return by_id;
}

static void *find(GHashTable *table, uint64_t id)
{
    return g_hash_table_lookup(table, GSIZE_TO_POINTER(id));
}

/* A function is repeated for each file that it has code in, with a first line only in its own. */
static void find_definitions(PprofCode *code)
{
    for (unsigned i = 0; i < code->file->functions->len; i++) {
        const PprofFunction *function = &g_array_index(code->file->functions, PprofFunction, i);
        Name *name = find(code->names, function->name);
        if (!name)
            g_hash_table_insert(code->names, GSIZE_TO_POINTER(function->name),
                                name = g_new0(Name, 1));
        if (!name->definition || (function->first_line && !name->definition->first_line))
            name->definition = function;
    }
}

PprofCode *pprof_code_new(PprofFile *file, NamedStacks *stacks)
{
    PprofCode code = {file,
                      stacks,
                      index_rows(file, file->mappings),
                      index_rows(file, file->functions),
                      index_rows(file, file->locations),
                      g_hash_table_new_full(hash_word_key, NULL, NULL, g_free),
                      g_new0(uint32_t, file->locations->len)};
    find_definitions(&code);
    return g_memdup2(&code, sizeof code);
}

void pprof_code_free(PprofCode *code)
{
    g_hash_table_unref(code->mappings);
    g_hash_table_unref(code->functions);
    g_hash_table_unref(code->locations);
    g_hash_table_unref(code->names);
    g_free(code->location_ids);
    g_free(code);
}

static const char *text_or_null(const PprofCode *code, uint64_t index)
{
    const char *text = pprof_file_text(code->file, index);
    return *text ? text : NULL;
}

static StoreModule module_of(const PprofCode *code, const PprofMapping *mapping)
{
    const char *path = mapping ? text_or_null(code, mapping->path) : NULL;
    if (!path)
        return (StoreModule){.name = STACKS_NO_MODULE};
    if (g_str_equal(path, STORE_KERNEL) || g_str_has_prefix(path, "[kernel.kallsyms]"))
        return (StoreModule){.name = STORE_KERNEL};
    const char *slash = strrchr(path, '/');
    return (StoreModule){.name = slash && slash[1] ? slash + 1 : path,
                         .path = path,
                         .build_id = text_or_null(code, mapping->build_id)};
}

const char *pprof_code_program(PprofCode *code)
{
    const GArray *mappings = code->file->mappings;
    StoreModule module = module_of(code, mappings->len ? (void *)mappings->data : NULL);
    return module.path && module.name[0] != '[' ? module.name : NULL;
}

/* Its function is NULL if it has no name. */
static StoreFrame frame_of(const PprofCode *code, const PprofLine *line)
{
    const PprofFunction *function = find(code->functions, line->function_id);
    if (!function) {
        code->file->problem = "it refers to a function that it does not have";
        return (StoreFrame){0};
    }
    Name *name = find(code->names, function->name);
    const char *symbol = text_or_null(code, function->name);
    if (symbol && !name->spelling.function &&
        !name_demangle(symbol, code->file->strings, &name->spelling))
        name->spelling.function = symbol;
    const char *own_file = text_or_null(code, name->definition->file);
    return (StoreFrame){
        .function = name->spelling.function,
        .signature = name->spelling.signature,
        .function_file = own_file,
        .function_line = own_file ? (uint32_t)name->definition->first_line : 0,
        .file = text_or_null(code, function->file),
        .line = line->number <= UINT32_MAX ? (uint32_t)line->number : 0,
    };
}

static uint32_t add_location(PprofCode *code, const PprofLocation *location)
{
    const PprofMapping *mapping = find(code->mappings, location->mapping_id);
    StoreModule module = module_of(code, mapping);
    uint64_t address = location->address + (mapping ? mapping->offset - mapping->start : 0);
    g_autofree StoreFrame *frames = g_new(StoreFrame, location->line_count + 1);
    size_t count = 0;
    for (uint32_t i = location->line_count; i-- > 0;) {
        frames[count] =
            frame_of(code, &g_array_index(code->file->lines, PprofLine, location->first_line + i));
        count += frames[count].function != NULL;
    }
    uint32_t stand_in = count == 1 ? named_stacks_stand_in(code->stacks, frames->function) : 0;
    if (stand_in)
        return stand_in;
    module.names = count == 0 ? "none" : frames->file ? "dwarf" : "symbols";
    if (count == 0) {
        g_autofree char *name =
            g_strdup_printf("%.255s%s0x%" G_GINT64_MODIFIER "x", module.path ? module.name : "",
                            module.path ? "+" : "", address);
        frames[count++] =
            (StoreFrame){g_string_chunk_insert(code->file->strings, name), .unnamed = true};
        module.remedy = "import what `go tool pprof -proto PROGRAM PROFILE` makes of it.";
    }
    return named_stacks_location(code->stacks, named_stacks_module(code->stacks, module), address,
                                 frames, count);
}

uint32_t pprof_code_stack(PprofCode *code)
{
    PprofFile *file = code->file;
    const GArray *ids = file->sample.location_ids;
    if (ids->len == 0)
        return named_stacks_call(code->stacks, 0,
                                 named_stacks_stand_in(code->stacks, STORE_NO_STACK));
    uint32_t stack_id = 0;
    for (unsigned i = ids->len; i-- > 0 && !named_stacks_excess(code->stacks);) {
        const PprofLocation *location = find(code->locations, g_array_index(ids, uint64_t, i));
        if (!location) {
            file->problem = "it refers to a location that it does not have";
            break;
        }
        uint32_t *id = &code->location_ids[location - (PprofLocation *)file->locations->data];
        *id = *id ?: add_location(code, location);
        stack_id = named_stacks_call(code->stacks, stack_id, *id);
    }
    return stack_id;
}
