/* Modules, locations, stacks, source and instructions. One node may have debug data that another
 * lacks, so each address takes the best names that any node has for it. */
#include <string.h>

#include "cluster/merge/merging.h"
#include "cluster/merge/numbering.h"
#include "cluster/merge/warnings.h"
#include "store/code_reader.h"
#include "store/code_writer.h"
#include "store/optional_tables.h"

#define UNKNOWN_FUNCTION "[unknown]"

typedef struct {
    Merge *merge;
    Numbering *modules;
    Numbering *locations;
    /* For a function that has no source file on some node: the Exemplar of a location where another
     * node knows more of it. The keys are those of function_key. */
    GHashTable *better_known;
} Code;

static int quality_of_module(const StoreModule *module)
{
    static const char *const sources[] = {"none",    "exports", "kallsyms",
                                          "symbols", "pclntab", "dwarf"};
    int quality = G_N_ELEMENTS(sources);
    while (quality > 0 && g_strcmp0(module->names, sources[quality - 1]) != 0)
        quality--;
    return quality;
}

static void warn_of_poorer_names(const Code *code)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    const StoreModule *example = NULL;
    FOR_EACH_PART (part, code->merge) {
        for (uint32_t index = 1; index < part->result->module_count; index++) {
            const StoreModule *module = &part->result->modules[index];
            int best = numbering_exemplar(code->modules, part->module_ids[index])->quality;
            if (module->build_id && quality_of_module(module) < best) {
                example = example ?: module;
                g_ptr_array_add(nodes, part);
                break;
            }
        }
    }
    if (example)
        merge_warn_of_nodes(code->merge, "nodes-names", nodes,
                            "%s has poorer names or lines than elsewhere. Other nodes' names stand "
                            "in where they saw the same code. For all of them, install the same "
                            "debug data on each node.",
                            example->name);
}

static void warn_of_other_build(const Code *code, uint32_t id, const char *path,
                                const MergePart *first)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    FOR_EACH_PART (part, code->merge)
        for (uint32_t index = 1; index < part->result->module_count; index++)
            if (part->module_ids[index] == id)
                g_ptr_array_add(nodes, part);
    merge_warn_of_nodes(code->merge, "nodes-builds", nodes,
                        "%s is another build than on %s, so its functions have a row for each. "
                        "--view modules lists all builds.",
                        path, first->node.name);
}

static void find_other_build(const Code *code)
{
    g_autoptr(GHashTable) first_by_path = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t id = 1; id <= numbering_last_id(code->modules); id++) {
        const Exemplar *best = numbering_exemplar(code->modules, id);
        const StoreModule *module = &best->part->result->modules[best->index];
        if (!module->build_id || !module->path)
            continue;
        const MergePart *first = g_hash_table_lookup(first_by_path, module->path);
        if (first && first != best->part) {
            warn_of_other_build(code, id, module->path, first);
            return;
        }
        g_hash_table_insert(first_by_path, (char *)module->path, (void *)best->part);
    }
}

static void unify_modules(const Code *code)
{
    Merge *merge = code->merge;
    FOR_EACH_PART (part, merge) {
        part->module_ids = g_new0(uint32_t, part->result->module_count);
        for (uint32_t index = 1; index < part->result->module_count; index++) {
            const StoreModule *module = &part->result->modules[index];
            g_autofree char *place = g_strconcat(module->name, "\n", module->path, NULL);
            RowKey key = {.text =
                              module->build_id ?: g_string_chunk_insert_const(merge->text, place)};
            part->module_ids[index] = numbering_add(
                code->modules, key, (Exemplar){part, index, quality_of_module(module)});
        }
    }
    for (uint32_t id = 1; id <= numbering_last_id(code->modules); id++) {
        const Exemplar *best = numbering_exemplar(code->modules, id);
        StoreModule module = best->part->result->modules[best->index];
        module.id = id;
        store_writer_put_module(merge->writer, &module);
    }
    warn_of_poorer_names(code);
    find_other_build(code);
}

static const ResultFunction *function_at(const Exemplar *location)
{
    const Result *result = location->part->result;
    return &result->functions[result_callee(result, location->index)];
}

/* Without a build id, as in the kernel, one address may hold different code on two nodes. */
static RowKey key_of_code(const MergePart *part, const ResultFunction *function, uint64_t address)
{
    bool has_build_id = part->result->modules[function->module_id].build_id;
    return (RowKey){part->module_ids[function->module_id], address,
                    has_build_id ? NULL : function->name};
}

/* The address of generated code says nothing, so it goes by all its frames. */
static RowKey key_of_generated(Merge *merge, const MergePart *part, uint32_t index)
{
    const Result *result = part->result;
    const ResultLocation *location = &result->locations[index];
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint32_t at = location->first_frame; at <= location->last_frame; at++) {
        const ResultFrame *frame = &result->frames[at];
        const ResultFunction *function = &result->functions[frame->function_id];
        g_string_append_printf(text, "%s\n%s:%u\n%s:%u\n", function->signature ?: function->name,
                               result->files[function->file_id].path ?: "", function->line,
                               result->files[frame->file_id].path ?: "", frame->line);
    }
    uint32_t module_id = function_at(&(Exemplar){part, index})->module_id;
    return (RowKey){part->module_ids[module_id], 0,
                    g_string_chunk_insert_const(merge->text, text->str)};
}

static int quality_of_function(const ResultFunction *function)
{
    if (function->unnamed)
        return g_str_equal(function->name, UNKNOWN_FUNCTION) ? 0 : 1;
    return function->file_id ? 3 : 2;
}

static Exemplar judge_location(const MergePart *part, uint32_t index)
{
    const Result *result = part->result;
    Exemplar location = {part, index};
    location.quality = 2 * quality_of_function(function_at(&location)) +
                       (result->frames[result->locations[index].last_frame].line != 0);
    return location;
}

static void number_locations(const Code *code)
{
    FOR_EACH_PART (part, code->merge) {
        const Result *result = part->result;
        part->location_ids = g_new0(uint32_t, result->location_count);
        for (uint32_t index = 1; index < result->location_count; index++) {
            if (!result->locations[index].first_frame)
                continue;
            Exemplar location = judge_location(part, index);
            const ResultFunction *function = function_at(&location);
            RowKey key = !function->unnamed &&
                                 store_module_is_generated(&result->modules[function->module_id])
                             ? key_of_generated(code->merge, part, index)
                             : key_of_code(part, function, result->locations[index].address);
            part->location_ids[index] = numbering_add(code->locations, key, location);
        }
    }
}

static char *function_key(const MergePart *part, const ResultFunction *function)
{
    return g_strdup_printf("%u %s", part->module_ids[function->module_id],
                           function->signature ?: function->name);
}

/* An address that two nodes share shows that their functions there are one. */
static void find_better_known(const Code *code)
{
    FOR_EACH_PART (part, code->merge) {
        for (uint32_t index = 1; index < part->result->location_count; index++) {
            if (!part->location_ids[index])
                continue;
            const Exemplar *best = numbering_exemplar(code->locations, part->location_ids[index]);
            const ResultFunction *own = function_at(&(Exemplar){part, index});
            int quality = quality_of_function(own);
            if (quality > 0 && quality < quality_of_function(function_at(best)))
                g_hash_table_insert(code->better_known, function_key(part, own), (void *)best);
        }
    }
}

/* Failing that, a name does, where a node with poorer names has it. */
static void find_namesakes(const Code *code)
{
    g_autofree bool *differs = g_new0(bool, numbering_last_id(code->modules) + 1);
    FOR_EACH_PART (part, code->merge)
        for (uint32_t index = 1; index < part->result->module_count; index++)
            differs[part->module_ids[index]] |=
                quality_of_module(&part->result->modules[index]) <
                numbering_exemplar(code->modules, part->module_ids[index])->quality;
    for (uint32_t id = 1; id <= numbering_last_id(code->locations); id++) {
        const Exemplar *best = numbering_exemplar(code->locations, id);
        const ResultFunction *function = function_at(best);
        if (function->file_id && differs[best->part->module_ids[function->module_id]])
            g_hash_table_insert(code->better_known, function_key(best->part, function),
                                (void *)best);
    }
}

static StoreFrame name_frame(const Code *code, const MergePart *part, ResultFrame frame)
{
    const Result *result = part->result, *namer = result;
    const ResultFunction *function = &result->functions[frame.function_id];
    if (!function->file_id && g_hash_table_size(code->better_known) > 0) {
        g_autofree char *key = function_key(part, function);
        const Exemplar *better = g_hash_table_lookup(code->better_known, key);
        function = better ? function_at(better) : function;
        namer = better ? better->part->result : result;
    }
    return (StoreFrame){function->name, function->signature, namer->files[function->file_id].path,
                        function->line, function->unnamed,   result->files[frame.file_id].path,
                        frame.line};
}

/* Views break ties by id, so a lone part's files and functions keep their order. */
static void keep_order(const Code *code, const MergePart *part)
{
    const Result *result = part->result;
    for (uint32_t index = 1; index < result->file_count; index++)
        store_writer_file_id(code->merge->writer, result->files[index].path);
    for (uint32_t index = 1; index < result->function_count; index++) {
        StoreFrame function = name_frame(code, part, (ResultFrame){index});
        store_writer_function_id(code->merge->writer,
                                 part->module_ids[result->functions[index].module_id], &function);
    }
}

static void write_locations(const Code *code)
{
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(StoreFrame));
    for (uint32_t id = 1; id <= numbering_last_id(code->locations); id++) {
        const Exemplar *best = numbering_exemplar(code->locations, id);
        const Result *result = best->part->result;
        const ResultLocation *location = &result->locations[best->index];
        g_array_set_size(frames, 0);
        for (uint32_t at = location->first_frame; at <= location->last_frame; at++) {
            StoreFrame frame = name_frame(code, best->part, result->frames[at]);
            g_array_append_val(frames, frame);
        }
        store_writer_put_location(code->merge->writer, id,
                                  best->part->module_ids[function_at(best)->module_id],
                                  location->address, (StoreFrame *)frames->data, frames->len);
    }
}

static void unify_stacks(Merge *merge)
{
    g_autoptr(Numbering) stacks = numbering_new();
    FOR_EACH_PART (part, merge) {
        part->stack_ids = g_new0(uint32_t, part->result->stack_count);
        for (uint32_t index = 1; index < part->result->stack_count; index++) {
            uint32_t parent_id = part->stack_ids[part->result->stacks[index].parent_id];
            uint32_t location_id = part->location_ids[part->result->stacks[index].location_id];
            uint32_t id = numbering_add(stacks, (RowKey){parent_id, location_id}, (Exemplar){part});
            part->stack_ids[index] = id;
            if (id <= merge->last_stack_id)
                continue;
            store_writer_add_stack(merge->writer, merge->last_stack_id = id, parent_id,
                                   location_id);
            uint32_t function_id =
                result_callee(part->result, part->result->stacks[index].location_id);
            const StoreModule *module = result_module_of(part->result, function_id);
            if (!parent_id && !module->names)
                g_hash_table_insert(merge->stand_ins, (char *)module->name, GUINT_TO_POINTER(id));
        }
    }
}

uint32_t part_stand_in(const MergePart *part, const char *name)
{
    Merge *merge = part->merge;
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(merge->stand_ins, name));
    if (id)
        return id;
    store_writer_put_module(merge->writer, &(StoreModule){++merge->last_module_id, name});
    store_writer_put_location(merge->writer, ++merge->last_location_id, merge->last_module_id, 0,
                              &(StoreFrame){name}, 1);
    store_writer_add_stack(merge->writer, ++merge->last_stack_id, 0, merge->last_location_id);
    g_hash_table_insert(merge->stand_ins, (char *)name, GUINT_TO_POINTER(merge->last_stack_id));
    return merge->last_stack_id;
}

static bool copy_sources(Merge *merge, GError **error)
{
    g_autoptr(Numbering) files = numbering_new();
    FOR_EACH_PART (part, merge) {
        for (uint32_t index = 1; index < part->result->file_count; index++) {
            const ResultFile *file = &part->result->files[index];
            if (file->has_text)
                numbering_add(files, (RowKey){.text = file->path},
                              (Exemplar){part, index, !file->newer_than_code});
        }
    }
    for (uint32_t id = 1; id <= numbering_last_id(files); id++) {
        const Exemplar *best = numbering_exemplar(files, id);
        const ResultFile *file = &best->part->result->files[best->index];
        g_autofree char *source = result_read_source(best->part->result, best->index, error);
        if (!source)
            return false;
        store_writer_put_source(merge->writer, file->path, source, file->newer_than_code);
    }
    return true;
}

static bool copy_routine(const Code *code, const MergePart *part, uint32_t index, GError **error)
{
    g_autoptr(CodeListing) read = result_read_listing(part->result, index, error);
    if (!read)
        return false;
    g_autoptr(GArray) origins = g_array_new(false, true, sizeof(StoreOrigin));
    g_array_set_size(origins, read->origins->len);
    for (guint i = 1; i < origins->len; i++) {
        const CodeOrigin *origin = &g_array_index(read->origins, CodeOrigin, i);
        g_array_index(origins, StoreOrigin, i) =
            (StoreOrigin){origin->parent, name_frame(code, part, origin->frame)};
    }
    StoreListing listing = {part->result->routines[index], .instructions = read->instructions,
                            .origins = origins};
    listing.function = name_frame(code, part, (ResultFrame){listing.routine.function_id});
    listing.routine.module_id = part->module_ids[listing.routine.module_id];
    store_writer_add_listing(code->merge->writer, &listing);
    return true;
}

static void copy_omissions(const Code *code, const MergePart *part)
{
    for (uint32_t index = 1; index < part->result->function_count; index++) {
        StoreListing listing = {.omission = result_omission_of(part->result, index)};
        if (!listing.omission)
            continue;
        listing.routine.module_id = part->module_ids[part->result->functions[index].module_id];
        listing.function = name_frame(code, part, (ResultFrame){index});
        store_writer_add_listing(code->merge->writer, &listing);
    }
}

static bool copy_routines(const Code *code, GError **error)
{
    g_autoptr(Numbering) routines = numbering_new();
    FOR_EACH_PART (part, code->merge) {
        for (uint32_t index = 1; index < part->result->routine_count; index++) {
            const StoreRoutine *routine = &part->result->routines[index];
            const ResultFunction *function = &part->result->functions[routine->function_id];
            numbering_add(routines, key_of_code(part, function, routine->address),
                          (Exemplar){part, index, quality_of_function(function)});
        }
        copy_omissions(code, part);
    }
    for (uint32_t id = 1; id <= numbering_last_id(routines); id++) {
        const Exemplar *best = numbering_exemplar(routines, id);
        if (!copy_routine(code, best->part, best->index, error))
            return false;
    }
    return true;
}

bool merge_code(Merge *merge, GError **error)
{
    g_autoptr(Numbering) modules = numbering_new();
    g_autoptr(Numbering) locations = numbering_new();
    g_autoptr(GHashTable) better_known =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Code code = {merge, modules, locations, better_known};
    unify_modules(&code);
    number_locations(&code);
    find_namesakes(&code);
    find_better_known(&code);
    if (merge->count == 1)
        keep_order(&code, merge->parts);
    write_locations(&code);
    merge->last_module_id = numbering_last_id(modules);
    merge->last_location_id = numbering_last_id(locations);
    unify_stacks(merge);
    return copy_sources(merge, error) && copy_routines(&code, error);
}
