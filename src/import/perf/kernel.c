#include "import/perf/kernel.h"

#include <elf.h>
#include <sys/utsname.h>

#include "record/kernel/kernel_regions.h"

/* No code lies here, so the namer calls it unknown. */
#define NOWHERE (~KERNEL_ADDRESS_MASK)

enum {
    MOST_MODULES = 4096,
};

/* Each boot puts the kernel and its modules elsewhere. */
typedef struct {
    uint64_t start, size;
    uint64_t shift; /* to where it is now */
} Part;

struct RecordedKernel {
    const PerfHeader *header;
    KernelSymbols *symbols;
    Part core;
    char *build_id;
    char *anchor; /* a symbol, and its address then */
    uint64_t anchor_address;
    GArray *loaded;  /* KernelRegion, now; or NULL */
    GArray *modules; /* Part: those that are loaded now, and not in another build */
    bool is_decided;
    char *problem;
};

RecordedKernel *recorded_kernel_new(const PerfHeader *header, KernelSymbols *symbols)
{
    RecordedKernel *kernel = g_new(RecordedKernel, 1);
    *kernel = (RecordedKernel){header, symbols, .modules = g_array_new(false, false, sizeof(Part))};
    return kernel;
}

void recorded_kernel_free(RecordedKernel *kernel)
{
    g_free(kernel->build_id);
    g_free(kernel->anchor);
    g_free(kernel->problem);
    g_clear_pointer(&kernel->loaded, g_array_unref);
    g_array_unref(kernel->modules);
    g_free(kernel);
}

static bool notes_have_build_id(const char *path, const char *recorded)
{
    g_autofree char *notes = NULL;
    size_t size = 0;
    if (!g_file_get_contents(path, &notes, &size, NULL))
        return false;
    for (Cursor cursor = {{(uint8_t *)notes, size}}; cursor.rest.size > 0;) {
        Elf64_Nhdr note;
        cursor_copy(&cursor, &note, sizeof note);
        Cursor owner = cursor_split(&cursor, (note.n_namesz + 3ULL) / 4 * 4);
        const uint8_t *id = cursor_take(&cursor, (note.n_descsz + 3ULL) / 4 * 4);
        if (id && note.n_type == NT_GNU_BUILD_ID && g_strcmp0(cursor_string(&owner), "GNU") == 0) {
            g_autofree char *running = build_id_to_hex(id, note.n_descsz);
            return perf_build_ids_match(recorded, running);
        }
    }
    return false;
}

/* perf calls it "[ext4]", or by its file, "/lib/modules/.../ext4.ko.xz". */
static void map_module(RecordedKernel *kernel, const MappedFile *file, const char *build_id,
                       uint64_t size)
{
    g_autofree char *base = g_path_get_basename(file->path);
    char *name = g_strdelimit(base + (*base == '['), "-", '_');
    name[strcspn(name, ".]")] = '\0';
    g_autofree char *notes = g_strdup_printf("/sys/module/%s/notes/.note.gnu.build-id", name);
    if (kernel->modules->len == MOST_MODULES || (build_id && !notes_have_build_id(notes, build_id)))
        return;
    kernel->loaded = kernel->loaded ?: kernel_regions_list();
    g_autofree char *listed_as = g_strdup_printf("[%s]", name);
    for (guint i = 0; i < kernel->loaded->len; i++) {
        const KernelRegion *region = &g_array_index(kernel->loaded, KernelRegion, i);
        Part part = {file->address, MIN(size, region->end - region->start),
                     region->start - file->address};
        if (g_str_equal(region->module, listed_as) && (build_id || part.shift == 0))
            g_array_append_val(kernel->modules, part);
    }
}

void recorded_kernel_map(RecordedKernel *kernel, const MappedFile *file, uint64_t size,
                         uint64_t offset)
{
    bool is_core = g_str_has_prefix(file->path, KERNEL_FILE);
    const char *build_id =
        file->build_id
            ?: g_hash_table_lookup(kernel->header->build_ids, is_core ? KERNEL_FILE : file->path);
    if (!is_core) {
        map_module(kernel, file, build_id, size);
    } else if (!kernel->anchor) {
        kernel->core = (Part){file->address, size};
        kernel->build_id = g_strdup(build_id);
        kernel->anchor = g_strdup(file->path + strlen(KERNEL_FILE));
        kernel->anchor_address = offset;
    }
}

/* perf leaves build ids out of what it compresses or pipes. Its mapping of the kernel ends with the
 * code or, in later releases, with the data. */
static bool is_running_kernel(const RecordedKernel *kernel)
{
    struct utsname system;
    uname(&system);
    uint64_t end = kernel->core.start + kernel->core.size;
    return g_strcmp0(kernel->header->host, system.nodename) == 0 &&
           g_strcmp0(kernel->header->release, system.release) == 0 && kernel->core.shift == 0 &&
           (kernel_symbols_address_of("_etext") == end ||
            kernel_symbols_address_of("_edata") == end);
}

static char *find_problem(RecordedKernel *kernel)
{
    if (!kernel->anchor || kernel->anchor_address == 0)
        return g_strdup("perf could not see where the kernel lay. Record with sudo.");
    if (kernel->build_id && !notes_have_build_id("/sys/kernel/notes", kernel->build_id))
        return g_strdup("it was recorded under another kernel than this one. Import it where that "
                        "kernel runs.");
    char *denial = kernel_symbols_denial();
    if (denial)
        return denial;
    uint64_t address = kernel_symbols_address_of(kernel->anchor);
    if (!address)
        return g_strdup_printf("/proc/kallsyms lacks %s.", kernel->anchor);
    kernel->core.shift = address - kernel->anchor_address;
    if (!kernel->build_id && !is_running_kernel(kernel))
        return g_strdup("nothing shows that the recorded kernel is this one. Import it on its "
                        "machine before that restarts, or record with --buildid-mmap.");
    return NULL;
}

bool recorded_kernel_has_names(RecordedKernel *kernel)
{
    if (!kernel->is_decided) {
        kernel->is_decided = true;
        kernel->problem = find_problem(kernel);
        if (!kernel->problem)
            kernel_symbols_prefetch(kernel->symbols);
    }
    return !kernel->problem;
}

const char *recorded_kernel_problem(const RecordedKernel *kernel)
{
    return kernel->problem;
}

CodeLocation recorded_kernel_locate(const RecordedKernel *kernel, uint64_t address)
{
    const Part *part = &kernel->core;
    for (guint i = 0; address - part->start >= part->size; i++) {
        if (i == kernel->modules->len)
            return kernel_location_make(NOWHERE, 0);
        part = &g_array_index(kernel->modules, Part, i);
    }
    return kernel_location_make(address + part->shift, 0);
}
