#include "record/modules.h"

#include "record/agent/agent_file.h"
#include "record/runtimes/kinds.h"
#include "record/vdso.h"
#include "store/rows.h"
#include "symbols/go_file.h"
#include "symbols/unwind_table.h"

typedef struct {
    ModuleWatcher *tell;
    void *context;
} Watch;

struct Modules {
    GPtrArray *by_id;
    GHashTable *by_key;
    GArray *watches;
};

static void module_free(void *data)
{
    Module *module = data;
    opened_file_clear(&module->file);
    g_clear_pointer(&module->with_debug_frame, unwind_table_free);
    g_clear_pointer(&module->kernel_symbols, kernel_symbols_free);
    g_free(module->name);
    g_free(module);
}

static Module *add_module(Modules *modules, char *name, OpenedFile file)
{
    Module *module = g_new(Module, 1);
    *module = (Module){.id = modules->by_id->len, .name = name, .file = file};
    module->is_agent = g_str_has_prefix(name, AGENT_FILE_PREFIX);
    module->runtime = runtime_in_file(name);
    if (file.image) {
        module->eh_frame = *elf_image_unwind_table(file.image);
        module->has_go_table = go_file_find_table(file.image, &module->go_table);
        /* Go's .debug_frame is large, and tells less than its table. */
        if (!module->has_go_table)
            module->with_debug_frame = unwind_table_with_debug_frame(file.image);
    }
    g_ptr_array_add(modules->by_id, module);
    return module;
}

Modules *modules_new(void)
{
    static const char *const stand_ins[MODULE_FIRST_FILE] = {
        [MODULE_ANONYMOUS] = STORE_ANONYMOUS, [MODULE_NOT_SAMPLED] = STORE_NOT_SAMPLED,
        [MODULE_TRUNCATED] = STORE_TRUNCATED, [MODULE_KERNEL] = STORE_KERNEL,
        [MODULE_NO_STACK] = STORE_NO_STACK,   [MODULE_PROBE] = STORE_PROBE,
        [MODULE_RECORDER] = STORE_RECORDER,
    };
    Modules *modules = g_new0(Modules, 1);
    modules->by_id = g_ptr_array_new_with_free_func(module_free);
    modules->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    modules->watches = g_array_new(false, false, sizeof(Watch));
    for (size_t id = 0; id < MODULE_FIRST_FILE; id++)
        add_module(modules, g_strdup(stand_ins[id]), (OpenedFile){0});
    Module *kernel = g_ptr_array_index(modules->by_id, MODULE_KERNEL);
    kernel->kernel_symbols = kernel_symbols_new();
    return modules;
}

void modules_free(Modules *modules)
{
    g_hash_table_unref(modules->by_key);
    g_ptr_array_unref(modules->by_id);
    g_array_unref(modules->watches);
    g_free(modules);
}

const Module *modules_adopt(Modules *modules, const char *path, OpenedFile opened)
{
    g_autofree char *name = g_path_get_basename(path);
    const char *build_id = opened.image ? elf_image_build_id(opened.image) : NULL;
    if (!build_id)
        return add_module(modules, g_steal_pointer(&name), opened);

    g_autofree char *key = g_strdup_printf("%s/%s", build_id, name);
    Module *module = g_hash_table_lookup(modules->by_key, key);
    if (module) {
        opened_file_clear(&opened);
        return module;
    }
    module = add_module(modules, g_steal_pointer(&name), opened);
    g_hash_table_insert(modules->by_key, g_steal_pointer(&key), module);
    return module;
}

static const Module *find_or_open(Modules *modules, const MappedFile *file)
{
    VdsoKind vdso = vdso_kind(file);
    g_autofree char *key = vdso ? g_strdup_printf("vDSO %d", vdso) : mapped_file_key(file);
    Module *known = g_hash_table_lookup(modules->by_key, key);
    if (known && (known->file.image || !(file->build_id || vdso)))
        return known;

    /* A file that was out of reach through one process may be within it through another. */
    OpenedFile opened = vdso ? vdso_open(file) : mapped_file_open(file);
    if (known && !opened.image) {
        opened_file_clear(&opened);
        return known;
    }
    const Module *module = modules_adopt(modules, opened.path, opened);
    g_hash_table_insert(modules->by_key, g_steal_pointer(&key), (void *)module);
    return module;
}

const Module *modules_open(Modules *modules, const MappedFile *file)
{
    const Module *module = find_or_open(modules, file);
    for (guint i = 0; i < modules->watches->len; i++) {
        const Watch *watch = &g_array_index(modules->watches, Watch, i);
        watch->tell(watch->context, module, file->pid);
    }
    return module;
}

void modules_watch(Modules *modules, ModuleWatcher *watcher, void *context)
{
    for (guint i = modules->watches->len; i-- > 0;)
        if (g_array_index(modules->watches, Watch, i).context == context)
            g_array_remove_index(modules->watches, i);
    Watch watch = {watcher, context};
    if (watcher)
        g_array_append_val(modules->watches, watch);
}

const Module *modules_get(const Modules *modules, uint32_t id)
{
    return g_ptr_array_index(modules->by_id, id);
}

uint32_t modules_count(const Modules *modules)
{
    return modules->by_id->len;
}

KernelSymbols *modules_kernel_symbols(const Modules *modules)
{
    return modules_get(modules, MODULE_KERNEL)->kernel_symbols;
}

Span module_code_at(const Module *module, uint64_t address)
{
    const ElfImage *image = module->file.image;
    if (!image || !(elf_image_is_native(image) || elf_image_is_i386(image)))
        return (Span){0};
    return elf_image_segment_at(image, address);
}

uint64_t module_function_start(const Module *module, uint64_t address)
{
    EhFunction function;
    if (eh_frame_find(&module->eh_frame, address, &function))
        return function.start;
    uint64_t start = 0;
    uint64_t end = 0;
    eh_frame_gap(&module->eh_frame, address, &start, &end);
    return MAX(start, elf_image_segment_at(module->file.image, address).address);
}
