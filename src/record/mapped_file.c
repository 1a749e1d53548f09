#include "record/mapped_file.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "files/rooted.h"
#include "record/procfs.h"

#define DELETED_SUFFIX " (deleted)"

enum {
    COPY_LIMIT = 4 << 20,
    ALL_COPIES_LIMIT = 32 << 20,
};

typedef struct {
    const MappedFile *wanted;
    OpenedFile opened;
} Search;

static char *without_deleted_suffix(const char *path)
{
    size_t suffix = g_str_has_suffix(path, DELETED_SUFFIX) ? strlen(DELETED_SUFFIX) : 0;
    return g_strndup(path, strlen(path) - suffix);
}

/* A small file of the user's own is the kind that `cp` rewrites in place, a plug-in say, perhaps
 * before its samples have names. So we keep a copy, of the first few. */
static ElfImage *open_image(int fd, const struct stat *status, const char *path, GError **error)
{
    static off_t copied_bytes;
    if (status->st_size > MIN(COPY_LIMIT, ALL_COPIES_LIMIT - copied_bytes) ||
        g_str_has_prefix(path, "/usr/") || g_str_has_prefix(path, "/lib"))
        return elf_image_open(fd, error);
    copied_bytes += status->st_size;
    int copy = memfd_create("dwell-image", MFD_CLOEXEC);
    bool copied = sendfile(copy, fd, NULL, (size_t)status->st_size) == status->st_size;
    ElfImage *image = elf_image_open(copied ? copy : fd, error);
    if (copy >= 0)
        close(copy);
    return image;
}

static void note_problem(Search *search, const char *problem)
{
    if (!search->opened.problem)
        search->opened.problem = g_strdup(problem);
}

/* Under chroot, /proc gives paths with the folder that is the process's "/". */
static const char *within_root(const char *root, const char *path)
{
    g_autofree char *folder = g_file_read_link(root, NULL);
    size_t length = folder ? strlen(folder) : 0;
    return length > 1 && g_str_has_prefix(path, folder) && path[length] == '/' ? path + length
                                                                               : path;
}

static void note_place(Search *search, int fd)
{
    OpenedFile *opened = &search->opened;
    if (search->wanted->pid != 0 && root_find(search->wanted->pid, &opened->held_root))
        opened->root = root_folder(opened->held_root);
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autofree char *target = g_file_read_link(link, NULL);
    const char *path = target ?: search->wanted->path;
    opened->path = without_deleted_suffix(opened->root ? within_root(opened->root, path) : path);
}

/* An overlay may put its layer's number in the upper bits, and /proc may give them either way. */
static bool has_inode(const MappedFile *wanted, const struct stat *status)
{
    return (uint32_t)wanted->inode == (uint32_t)status->st_ino;
}

static bool begins_as_elf(int fd)
{
    char magic[SELFMAG];
    return pread(fd, magic, sizeof magic, 0) != sizeof magic || memcmp(magic, ELFMAG, SELFMAG) == 0;
}

static bool try_path(Search *search, const char *root, const char *path)
{
    const MappedFile *wanted = search->wanted;
    int fd = rooted_open(root, path, 0);
    if (fd < 0) {
        if (errno == EMFILE || (errno == EACCES && !root && g_file_test(path, G_FILE_TEST_EXISTS)))
            note_problem(search, g_strerror(errno));
        return false;
    }

    struct stat status;
    g_autoptr(GError) error = NULL;
    g_autoptr(ElfImage) image = NULL;
    if (fstat(fd, &status) == 0 &&
        (wanted->build_id || !wanted->inode || has_inode(wanted, &status)))
        image = open_image(fd, &status, wanted->path, &error);
    if (image &&
        (!wanted->build_id || g_strcmp0(wanted->build_id, elf_image_build_id(image)) == 0)) {
        search->opened.image = g_steal_pointer(&image);
        note_place(search, fd);
    } else if (error && !wanted->build_id) {
        note_problem(search, error->message);
        search->opened.is_foreign |= has_inode(wanted, &status) && !begins_as_elf(fd);
    }
    close(fd);
    return search->opened.image != NULL;
}

G_GNUC_PRINTF(2, 3) static bool try_in_process(Search *search, const char *format, ...)
{
    if (search->wanted->pid == 0)
        return false;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *name = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", search->wanted->pid, name);
    return try_path(search, NULL, path);
}

static bool try_both_roots(Search *search, const char *path)
{
    if (search->wanted->pid != 0) {
        g_autofree char *root = g_strdup_printf("/proc/%d/root", search->wanted->pid);
        if (try_path(search, root, path))
            return true;
        const char *inner = within_root(root, path);
        if (inner != path && try_path(search, root, inner))
            return true;
    }
    return try_path(search, NULL, path);
}

static bool try_mapping(Search *search)
{
    g_autoptr(GArray) mappings = procfs_mappings(search->wanted->pid);
    for (guint i = 0; i < mappings->len; i++) {
        const ProcMapping *mapping = &g_array_index(mappings, ProcMapping, i);
        if (search->wanted->address - mapping->start < mapping->end - mapping->start)
            return try_both_roots(search, mapping->path) ||
                   try_in_process(search, "map_files/%" PRIx64 "-%" PRIx64, mapping->start,
                                  mapping->end);
    }
    return false;
}

/* A deleted file, or a memfd, may still be open in the process. */
static bool try_descriptors(Search *search)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd", search->wanted->pid);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name = NULL; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *link = g_build_filename(path, name, NULL);
        g_autofree char *target = g_file_read_link(link, NULL);
        if (target && g_str_has_suffix(target, DELETED_SUFFIX) && try_path(search, NULL, link))
            return true;
    }
    return false;
}

OpenedFile mapped_file_open(const MappedFile *file)
{
    Search search = {.wanted = file};
    bool can_be_recognised = file->build_id || file->inode;
    if (try_both_roots(&search, file->path) ||
        (can_be_recognised &&
         (try_in_process(&search, "exe") || try_mapping(&search) || try_descriptors(&search)))) {
        g_clear_pointer(&search.opened.problem, g_free);
        return search.opened;
    }
    note_problem(&search, "it was deleted or replaced before Dwell could open it");
    g_autofree char *cause = search.opened.problem;
    return (OpenedFile){.path = without_deleted_suffix(file->path),
                        .is_foreign = search.opened.is_foreign,
                        .problem = g_strdup_printf("the file could not be read: %s", cause)};
}

void opened_file_clear(OpenedFile *opened)
{
    g_clear_pointer(&opened->image, elf_image_free);
    g_clear_pointer(&opened->problem, g_free);
    g_clear_pointer(&opened->path, g_free);
    g_clear_pointer(&opened->held_root, root_unref);
    opened->root = NULL;
}

char *mapped_file_key(const MappedFile *file)
{
    if (file->build_id)
        return g_strdup_printf("%s %s", file->build_id, file->path);
    struct stat status = {0};
    g_autofree char *its_own = g_strdup_printf("/proc/%d/root%s", file->pid, file->path);
    if (stat(its_own, &status) != 0)
        stat(file->path, &status);
    return g_strdup_printf("%" PRIu64 "/%ld.%ld %s", file->inode, status.st_mtim.tv_sec,
                           status.st_mtim.tv_nsec, file->path);
}
