#include "record/address_space.h"

#include "record/procfs.h"

typedef struct {
    uint64_t start;
    uint64_t end;
    uint64_t bias;
    const Module *module; /* NULL for data */
    const char *path;     /* interned; NULL without a file */
} Mapping;

struct AddressSpace {
    GArray *mappings; /* in order, and never overlapping */
    Detours *detours; /* or NULL */
    CodePages *pages;
    bool is_32_bit;
};

AddressSpace *address_space_new(const AddressSpace *parent)
{
    AddressSpace *space = g_new(AddressSpace, 1);
    space->mappings =
        parent ? g_array_copy(parent->mappings) : g_array_new(false, false, sizeof(Mapping));
    space->detours = parent && parent->detours ? detours_new(parent->detours) : NULL;
    space->pages = code_pages_new(parent ? parent->pages : NULL);
    space->is_32_bit = parent && parent->is_32_bit;
    return space;
}

void address_space_free(AddressSpace *space)
{
    g_array_unref(space->mappings);
    g_clear_pointer(&space->detours, detours_free);
    code_pages_free(space->pages);
    g_free(space);
}

bool address_space_is_empty(const AddressSpace *space)
{
    return space->mappings->len == 0;
}

bool address_space_is_32_bit(const AddressSpace *space)
{
    return space->is_32_bit;
}

static Mapping *mapping_at(const AddressSpace *space, guint index)
{
    return index < space->mappings->len ? &g_array_index(space->mappings, Mapping, index) : NULL;
}

/* The index of the first mapping that ends after `address`. */
static guint first_ending_after(const AddressSpace *space, uint64_t address)
{
    guint low = 0;
    for (guint high = space->mappings->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (mapping_at(space, middle)->end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Makes `address` a boundary, and returns the index of the first mapping from there on. */
static guint split_at(AddressSpace *space, uint64_t address)
{
    guint index = first_ending_after(space, address);
    Mapping *mapping = mapping_at(space, index);
    if (!mapping || mapping->start >= address)
        return index;
    Mapping upper = *mapping;
    upper.start = mapping->end = address;
    g_array_insert_val(space->mappings, index + 1, upper);
    return index + 1;
}

static bool has_file(const MappedFile *file)
{
    if (g_str_equal(file->path, "[vdso]"))
        return true;
    return file->path[0] == '/' && (file->inode != 0 || file->build_id) &&
           !g_str_has_prefix(file->path, "/dev/zero");
}

static void replace_range(AddressSpace *space, Mapping mapping)
{
    guint first = split_at(space, mapping.start);
    guint after = split_at(space, mapping.end);
    g_array_remove_range(space->mappings, first, after - first);
    if (mapping.module || mapping.path)
        g_array_insert_val(space->mappings, first, mapping);
}

static const Mapping *mapping_holding(const AddressSpace *space, uint64_t address)
{
    const Mapping *mapping = mapping_at(space, first_ending_after(space, address));
    return mapping && address >= mapping->start ? mapping : NULL;
}

void address_space_map_data(AddressSpace *space, const MappedFile *file, uint64_t size)
{
    replace_range(space, (Mapping){file->address, file->address + size,
                                   .path = has_file(file) ? g_intern_string(file->path) : NULL});
}

const char *address_space_data_file(const AddressSpace *space, uint64_t address)
{
    const Mapping *mapping = mapping_holding(space, address);
    return mapping ? mapping->path : NULL;
}

/* Runtimes keep their code in a memfd, or in files of their own format. */
static bool is_generated(const Module *module, const MappedFile *file)
{
    return !module->file.image && !file->build_id &&
           (module->file.is_foreign || g_str_has_prefix(file->path, "/memfd:"));
}

void address_space_map_module(AddressSpace *space, const Module *module, uint64_t address,
                              uint64_t size, uint64_t offset)
{
    uint64_t link_time_start = module->id == MODULE_ANONYMOUS ? address : offset;
    if (module->file.image) {
        /* A file's segments are mapped in order, and all have one bias. */
        uint64_t bias = 0;
        if (address_space_module_below(space, address, &bias) == module &&
            elf_image_maps_code(module->file.image, offset, address - bias))
            link_time_start = address - bias;
        else
            elf_image_code_address(module->file.image, offset, &link_time_start);
        space->is_32_bit = elf_image_is_i386(module->file.image);
    }
    replace_range(space, (Mapping){address, address + size, address - link_time_start, module,
                                   module->file.path});
}

void address_space_map(AddressSpace *space, Modules *modules, const MappedFile *file, uint64_t size,
                       uint64_t offset)
{
    const Module *anonymous = modules_get(modules, MODULE_ANONYMOUS);
    const Module *module = has_file(file) ? modules_open(modules, file) : anonymous;
    if (is_generated(module, file))
        replace_range(
            space, (Mapping){file->address, file->address + size, 0, anonymous, module->file.path});
    else
        address_space_map_module(space, module, file->address, size, offset);
}

void address_space_read(AddressSpace *space, Modules *modules, pid_t pid)
{
    g_autoptr(GArray) listed = procfs_mappings(pid);
    for (guint i = 0; i < listed->len; i++) {
        const ProcMapping *mapping = &g_array_index(listed, ProcMapping, i);
        MappedFile file = {pid, mapping->start, mapping->path, NULL, mapping->inode};
        uint64_t size = mapping->end - mapping->start;
        if (mapping->executable)
            address_space_map(space, modules, &file, size, mapping->offset);
        else
            address_space_map_data(space, &file, size);
    }
}

const Module *address_space_module_below(const AddressSpace *space, uint64_t address,
                                         uint64_t *bias)
{
    for (guint index = first_ending_after(space, address); index-- > 0;) {
        const Mapping *mapping = mapping_at(space, index);
        if (mapping->module) {
            *bias = mapping->bias;
            return mapping->module;
        }
    }
    return NULL;
}

Detours *address_space_detours(AddressSpace *space)
{
    if (!space->detours)
        space->detours = detours_new(NULL);
    return space->detours;
}

CodePages *address_space_pages(const AddressSpace *space)
{
    return space->pages;
}

bool address_space_is_generated(const AddressSpace *space, uint64_t address)
{
    const Mapping *mapping = mapping_holding(space, address);
    return mapping && mapping->module && mapping->module->id == MODULE_ANONYMOUS;
}

bool address_space_find_detour(void *space, const UnwindModule *module, uint64_t address,
                               Detour *out)
{
    const Detours *detours = ((AddressSpace *)space)->detours;
    return detours && detours_find(detours, module, address, out);
}

bool address_space_find(void *space, uint64_t address, UnwindModule *out)
{
    const Mapping *mapping = mapping_holding(space, address);
    if (!mapping || !mapping->module)
        return false;
    const Module *module = mapping->module;
    Span page = {0};
    if (module->id == MODULE_ANONYMOUS)
        page = code_pages_at(((AddressSpace *)space)->pages, address);
    if (page.size > 0) {
        *out = (UnwindModule){.start = page.address, .end = page.address + page.size, .code = page};
        return true;
    }
    *out = (UnwindModule){
        .start = mapping->start,
        .end = mapping->end,
        .bias = mapping->bias,
        .id = module->id,
        .code = module_code_at(module, address - mapping->bias),
        .eh_frame = module->with_debug_frame ? *module->with_debug_frame : module->eh_frame,
        .go = module->has_go_table ? &module->go_table : NULL,
        .entry = module->file.image ? elf_image_entry(module->file.image) : 0,
        .is_agent = module->is_agent,
    };
    return true;
}
