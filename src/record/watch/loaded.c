#include "record/watch/loaded.h"

#include "record/procfs.h"
#include "symbols/sections.h"

GArray *loaded_list(Modules *modules, pid_t pid)
{
    GArray *loaded = g_array_new(false, false, sizeof(Loaded));
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid);
    g_autofree char *program = g_file_read_link(link, NULL);
    g_autoptr(GArray) mappings = procfs_mappings(pid);
    const Module *last = NULL;
    bool has_program = false;
    for (guint i = 0; program && i < mappings->len; i++) {
        const ProcMapping *mapping = &g_array_index(mappings, ProcMapping, i);
        if (!mapping->executable || mapping->path[0] != '/' || mapping->inode == 0)
            continue;
        const Module *module = modules_open(
            modules, &(MappedFile){pid, mapping->start, mapping->path, NULL, mapping->inode});
        uint64_t start = 0;
        if (module == last || module->is_agent || !module->file.image ||
            !elf_image_code_address(module->file.image, mapping->offset, &start))
            continue;
        last = module;
        bool is_program = g_str_equal(mapping->path, program);
        has_program |= is_program;
        g_array_insert_vals(loaded, is_program ? 0 : loaded->len,
                            &(Loaded){module, mapping->start - start}, 1);
    }
    return has_program ? loaded : g_array_set_size(loaded, 0);
}

/* The first dynamic symbol with the prefix that is defined or, if `is_import`, is not. */
static bool find_dynamic(const ElfImage *image, const char *prefix, bool is_import, Elf64_Sym *out)
{
    const ElfSection *table = elf_image_section(image, ".dynsym");
    Span names = table ? elf_image_linked_data(image, table) : (Span){0};
    for (size_t i = 0, count = table ? elf_image_symbol_count(image, table) : 0; i < count; i++) {
        *out = elf_image_symbol(image, table, i);
        if ((out->st_shndx == SHN_UNDEF) == is_import &&
            g_str_has_prefix(span_string(names, out->st_name) ?: "", prefix))
            return true;
    }
    return false;
}

LoaderHook loaded_hook(const GArray *loaded)
{
    for (guint i = loaded->len; i-- > 0;) {
        const ElfImage *image = loaded_at(loaded, i)->module->file.image;
        uint64_t bias = loaded_at(loaded, i)->bias;
        Elf64_Sym hook, debug;
        if (!find_dynamic(image, "_dl_debug_state", false, &hook))
            continue;
        /* In a struct r_debug, r_state follows three words. */
        uint64_t offset = elf_image_is_64_bit(image) ? 24 : 12;
        bool has_state = find_dynamic(image, "_r_debug", false, &debug);
        return (LoaderHook){bias + hook.st_value, has_state ? bias + debug.st_value + offset : 0};
    }
    return (LoaderHook){0};
}

bool loaded_is_stripped(const Loaded *loaded)
{
    return !elf_image_section(loaded->module->file.image, ".symtab");
}

bool loaded_is_launcher(const GArray *loaded)
{
    const ElfImage *image = loaded_at(loaded, 0)->module->file.image;
    Elf64_Sym symbol;
    return loaded_is_stripped(loaded_at(loaded, 0)) &&
           (find_dynamic(image, "exec", true, &symbol) ||
            find_dynamic(image, "posix_spawn", true, &symbol));
}
