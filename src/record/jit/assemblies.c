#include "record/jit/assemblies.h"

#include <sys/stat.h>
#include <unistd.h>

#include "symbols/dotnet/ready_to_run.h"
#include "symbols/mapping.h"
#include "symbols/range_index.h"

enum {
    MOST_FILES = 2048,
};

typedef struct {
    FileMapping *bytes;
    ReadyToRun *image; /* NULL if it has no precompiled code */
    GHashTable *codes; /* by offset: a JitCode, or NULL */
} AssemblyFile;

struct AssemblyFiles {
    GHashTable *by_identity;
    JitHistory *store; /* only keeps names and codes */
};

typedef struct {
    uint64_t start, offset;
    AssemblyFile *file;
} Placement;

/* The runtime never unloads precompiled code. */
struct Assemblies {
    AssemblyFiles *files;
    GArray *placements;
    RangeIndex *by_address;
};

static void file_free(void *data)
{
    AssemblyFile *file = data;
    g_clear_pointer(&file->image, ready_to_run_free);
    g_clear_pointer(&file->bytes, file_mapping_free);
    g_hash_table_unref(file->codes);
    g_free(file);
}

AssemblyFiles *assembly_files_new(void)
{
    AssemblyFiles files = {g_hash_table_new_full(g_str_hash, g_str_equal, g_free, file_free),
                           jit_history_new()};
    return g_memdup2(&files, sizeof files);
}

void assembly_files_free(AssemblyFiles *files)
{
    g_hash_table_unref(files->by_identity);
    jit_history_free(files->store);
    g_free(files);
}

Assemblies *assemblies_new(AssemblyFiles *files)
{
    Assemblies assemblies = {files, g_array_new(false, false, sizeof(Placement)),
                             range_index_new()};
    return g_memdup2(&assemblies, sizeof assemblies);
}

void assemblies_free(Assemblies *assemblies)
{
    g_array_unref(assemblies->placements);
    range_index_free(assemblies->by_address);
    g_free(assemblies);
}

bool is_path_of_assembly(const char *path)
{
    return g_str_has_suffix(path, ".dll") || g_str_has_suffix(path, ".exe");
}

static AssemblyFile *find_file(AssemblyFiles *files, int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return NULL;
    g_autofree char *identity =
        g_strdup_printf("%ju %ju %jd.%ld", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino,
                        (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    AssemblyFile *file = g_hash_table_lookup(files->by_identity, identity);
    if (file || g_hash_table_size(files->by_identity) == MOST_FILES)
        return file;
    file = g_new(AssemblyFile, 1);
    *file = (AssemblyFile){.bytes = file_mapping_new(fd, (size_t)status.st_size, NULL),
                           .codes = g_hash_table_new(NULL, NULL)};
    if (file->bytes)
        file->image =
            ready_to_run_open((Span){file_mapping_bytes(file->bytes), (size_t)status.st_size});
    g_hash_table_insert(files->by_identity, g_steal_pointer(&identity), file);
    return file;
}

static const Placement *find_placement(const Assemblies *assemblies, uint64_t address)
{
    const Range *range = range_index_find(assemblies->by_address, address);
    return range ? &g_array_index(assemblies->placements, Placement, range->value) : NULL;
}

void assemblies_add(Assemblies *assemblies, const Home *home, const ProcMapping *mapping)
{
    if (!is_path_of_assembly(mapping->path) || assemblies->placements->len == MOST_FILES ||
        find_placement(assemblies, mapping->start))
        return;
    int fd = home_open_mapped(home, mapping->path, mapping->inode);
    if (fd < 0)
        return;
    Placement placement = {mapping->start, mapping->offset, find_file(assemblies->files, fd)};
    close(fd);
    if (!placement.file || !placement.file->image)
        return;
    range_index_add(assemblies->by_address, mapping->start, mapping->end,
                    assemblies->placements->len);
    g_array_append_val(assemblies->placements, placement);
}

unsigned assemblies_count(const Assemblies *assemblies)
{
    return assemblies->placements->len;
}

const JitCode *assemblies_find(const Assemblies *assemblies, uint64_t address)
{
    const Placement *placement = find_placement(assemblies, address);
    if (!placement)
        return NULL;
    uint64_t offset = address - placement->start + placement->offset;
    void *code = NULL;
    if (g_hash_table_lookup_extended(placement->file->codes, GSIZE_TO_POINTER(offset), NULL, &code))
        return code;
    JitHistory *store = assemblies->files->store;
    g_autofree char *name = ready_to_run_name(placement->file->image, offset);
    if (name)
        code = (void *)jit_history_keep_code(
            store, (JitCode){jit_history_keep_text(store, name, strlen(name))});
    g_hash_table_insert(placement->file->codes, GSIZE_TO_POINTER(offset), code);
    return code;
}
