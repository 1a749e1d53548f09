#include "import/perf/binaries.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "record/vdso.h"

#define DELETED_SUFFIX " (deleted)"
#define BRING_IT " Pack the binaries with `perf archive`, or name their folder with --root."

struct Binaries {
    Modules *modules;
    const PerfHeader *header;
    const Origin *origin;
    GHashTable *known; /* Module, by what the recording says of it */
    const char *unchecked;
};

typedef struct {
    Binaries *binaries;
    MappedFile wanted;
    uint64_t generation;
    ElfImage *image;
    char *found_at;
    const char *problem;
    bool is_foreign;
} Search;

Binaries *binaries_new(Modules *modules, const PerfHeader *header, const Origin *origin)
{
    Binaries *binaries = g_new(Binaries, 1);
    *binaries = (Binaries){modules, header, origin,
                           g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return binaries;
}

void binaries_free(Binaries *binaries)
{
    g_hash_table_unref(binaries->known);
    g_free(binaries);
}

const char *binaries_unchecked(const Binaries *binaries)
{
    return binaries->unchecked;
}

/* A linker removes its old output first, so the new one often has the same inode number. */
static bool is_same_file(const Search *search, int fd)
{
    struct stat status;
    struct timespec recorded = search->binaries->origin->written;
    uint64_t generation = 0;
    return fstat(fd, &status) == 0 &&
           (!search->wanted.inode || search->wanted.inode == status.st_ino) &&
           (status.st_mtim.tv_sec != recorded.tv_sec
                ? status.st_mtim.tv_sec < recorded.tv_sec
                : status.st_mtim.tv_nsec <= recorded.tv_nsec) &&
           (!search->generation || ioctl(fd, FS_IOC_GETVERSION, &generation) != 0 ||
            (uint32_t)generation == (uint32_t)search->generation);
}

/* Without a build id, a file that is `vouched_for` by the user is taken as it is. */
static bool try_path(Search *search, const char *path, bool vouched_for)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return false;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        search->problem = "this user may not read it.";
        return false;
    }
    const char *build_id = search->wanted.build_id;
    g_autoptr(ElfImage) image = elf_image_open(fd, NULL);
    if (!image) {
        search->problem = "the file of that name is no ELF file.";
        search->is_foreign = !build_id;
    } else if (build_id && !perf_build_ids_match(build_id, elf_image_build_id(image))) {
        search->problem =
            "it was rebuilt since the recording (its build id differs), so it lends no "
            "names. Name a folder that has the old build with --root, or record again.";
    } else if (!build_id && !vouched_for && !is_same_file(search, fd)) {
        search->problem = "it was rebuilt, replaced or copied since the recording, which has no "
                          "build id for it, so it lends no names. If it is the same build, add "
                          "--root /.";
    } else {
        search->image = g_steal_pointer(&image);
        search->found_at = g_strdup(path);
    }
    close(fd);
    return search->image != NULL;
}

/* An entry is a link to a folder that holds the file or, from an old perf, to the file itself. */
static bool try_cache(Search *search, const char *folder, const char *below)
{
    static const char *const leaves[] = {"/elf", "/vdso", ""};
    const char *id = search->wanted.build_id;
    for (size_t i = 0; folder && id && i < G_N_ELEMENTS(leaves); i++) {
        g_autofree char *path =
            g_strdup_printf("%s%s/.build-id/%.2s/%s%s", folder, below, id, id + 2, leaves[i]);
        if (try_path(search, path, false))
            return true;
    }
    return false;
}

static bool try_root(Search *search, const char *name)
{
    const char *root = search->binaries->origin->root;
    if (!root)
        return false;
    g_autofree char *path = g_build_filename(root, search->wanted.path, NULL);
    g_autofree char *flat = g_build_filename(root, name, NULL);
    return try_path(search, path, true) ||
           (search->wanted.build_id && try_path(search, flat, false));
}

static bool try_caches(Search *search)
{
    const char *root = search->binaries->origin->root;
    return try_cache(search, root, "") || try_cache(search, root, "/.debug") ||
           try_cache(search, g_getenv("PERF_BUILDID_DIR"), "") ||
           try_cache(search, g_get_home_dir(), "/.debug");
}

static OpenedFile open_file(Search *search, const char *name)
{
    Binaries *binaries = search->binaries;
    const char *path = search->wanted.path;
    if (try_root(search, name)) {
        if (!search->wanted.build_id)
            binaries->unchecked = binaries->unchecked ?: g_intern_string(name);
        return (OpenedFile){search->image, .path = g_strdup(path),
                            .root = g_intern_string(binaries->origin->root)};
    }
    /* The path is the one that was found, since the file at the other may be a later build. */
    if (try_path(search, path, false) || try_caches(search))
        return (OpenedFile){search->image, .path = g_strdup(search->found_at)};
    return (OpenedFile){
        .problem =
            g_strdup(search->problem ?: "it is neither at its path nor in ~/.debug." BRING_IT),
        .path = g_strdup(path)};
}

static OpenedFile open_vdso(Search *search)
{
    struct utsname system;
    uname(&system);
    const char *build_id = search->wanted.build_id, *release = search->binaries->header->release;
    OpenedFile own =
        vdso_kind(&search->wanted) == VDSO_OWN ? vdso_open(&search->wanted) : (OpenedFile){0};
    if (own.image && (build_id ? perf_build_ids_match(build_id, elf_image_build_id(own.image))
                               : g_strcmp0(release, system.release) == 0))
        return own;
    opened_file_clear(&own);
    const char *problem = try_caches(search) ? NULL
                                             : "it is not known to be this kernel's, and is not in "
                                               "~/.debug." BRING_IT;
    return (OpenedFile){search->image, g_strdup(problem), .path = g_strdup(search->wanted.path)};
}

static bool is_anonymous(const char *path)
{
    static const char *const prefixes[] = {"//", "/anon_hugepage", "/dev/zero", "/SYSV", "/memfd:"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(path, prefixes[i]))
            return true;
    return path[0] != '/';
}

const Module *binaries_find(Binaries *binaries, const MappedFile *file, uint64_t generation)
{
    Search search = {binaries, *file, generation};
    VdsoKind vdso = vdso_kind(file);
    const char *listed_as = vdso && file->address <= UINT32_MAX ? "[vdso32]" : file->path;
    const char *build_id = search.wanted.build_id =
        file->build_id ?: g_hash_table_lookup(binaries->header->build_ids, listed_as);
    if (!vdso && !build_id && is_anonymous(file->path))
        return modules_get(binaries->modules, MODULE_ANONYMOUS);

    g_autofree char *key = build_id ? g_strdup_printf("%s %s", build_id, listed_as)
                                    : g_strdup_printf("%" PRIu64 "/%" PRIu64 " %s", file->inode,
                                                      generation, listed_as);
    const Module *module = g_hash_table_lookup(binaries->known, key);
    if (module)
        return module;
    g_autofree char *name = g_path_get_basename(file->path);
    if (g_str_has_suffix(name, DELETED_SUFFIX))
        name[strlen(name) - strlen(DELETED_SUFFIX)] = '\0';
    module = modules_adopt(binaries->modules, name,
                           vdso ? open_vdso(&search) : open_file(&search, name));
    /* A runtime may keep its code in files of its own format. */
    if (search.is_foreign && !module->file.image)
        module = modules_get(binaries->modules, MODULE_ANONYMOUS);
    g_free(search.found_at);
    g_hash_table_insert(binaries->known, g_steal_pointer(&key), (void *)module);
    return module;
}
