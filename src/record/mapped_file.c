#include "record/mapped_file.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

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

static void note_place(Search *search, int fd, const struct stat *status)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autofree char *target = g_file_read_link(link, NULL);
    search->opened.path = without_deleted_suffix(target ? target : search->wanted->path);

    struct stat here;
    bool is_here = stat(search->opened.path, &here) == 0 && here.st_dev == status->st_dev &&
                   here.st_ino == status->st_ino;
    if (!is_here && search->wanted->pid != 0 &&
        root_find(search->wanted->pid, &search->opened.held_root))
        search->opened.root = root_folder(search->opened.held_root);
}

static bool begins_as_elf(int fd)
{
    char magic[SELFMAG];
    return pread(fd, magic, sizeof magic, 0) != sizeof magic || memcmp(magic, ELFMAG, SELFMAG) == 0;
}

static bool try_path(Search *search, const char *path)
{
    const MappedFile *wanted = search->wanted;
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        note_problem(search, g_strerror(errno));
        return false;
    }

    g_autoptr(GError) error = NULL;
    g_autoptr(ElfImage) image = NULL;
    if (fstat(fd, &status) == 0 &&
        (wanted->build_id || !wanted->inode || wanted->inode == status.st_ino))
        image = open_image(fd, &status, wanted->path, &error);
    if (image &&
        (!wanted->build_id || g_strcmp0(wanted->build_id, elf_image_build_id(image)) == 0)) {
        search->opened.image = g_steal_pointer(&image);
        note_place(search, fd, &status);
    } else if (error && !wanted->build_id) {
        note_problem(search, error->message);
        search->opened.is_foreign |= wanted->inode == status.st_ino && !begins_as_elf(fd);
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
    return try_path(search, path);
}

static bool try_mapping(Search *search)
{
    g_autoptr(GArray) mappings = procfs_mappings(search->wanted->pid);
    for (guint i = 0; i < mappings->len; i++) {
        const ProcMapping *mapping = &g_array_index(mappings, ProcMapping, i);
        if (search->wanted->address - mapping->start < mapping->end - mapping->start)
            return try_path(search, mapping->path) ||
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
        if (target && g_str_has_suffix(target, DELETED_SUFFIX) && try_path(search, link))
            return true;
    }
    return false;
}

OpenedFile mapped_file_open(const MappedFile *file)
{
    Search search = {.wanted = file};
    bool can_be_recognised = file->build_id || file->inode;
    if (try_in_process(&search, "root/%s", file->path) || try_path(&search, file->path) ||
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
    stat(file->path, &status);
    return g_strdup_printf("%" PRIu64 "/%ld.%ld %s", file->inode, status.st_mtim.tv_sec,
                           status.st_mtim.tv_nsec, file->path);
}
