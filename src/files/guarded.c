#include "files/guarded.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define LINK_REFUSED EKEYREJECTED /* which no call on a path gives */
#define MOST_LINKS 40

typedef int Descriptor;

static void close_quietly(Descriptor fd)
{
    int cause = errno;
    close(fd);
    errno = cause;
}
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Descriptor, close_quietly, -1)

/* In a user namespace, the machine's root goes by another number. */
static bool is_roots(const struct stat *status)
{
    struct stat top;
    return status->st_uid == 0 || (stat("/", &top) == 0 && status->st_uid == top.st_uid);
}

static bool is_shared(const struct stat *status)
{
    return S_ISDIR(status->st_mode) && (status->st_mode & (S_IWGRP | S_IWOTH));
}

static char *make_absolute(const char *path)
{
    g_autofree char *here = g_path_is_absolute(path) ? NULL : g_get_current_dir();
    return g_build_filename(here ?: "", path, NULL);
}

static bool is_exposed(const char *path, int *links_left)
{
    g_autofree char *folder = g_path_get_dirname(path);
    if (!g_str_equal(folder, path) && is_exposed(folder, links_left))
        return true;
    struct stat status;
    if (lstat(path, &status) != 0)
        return stat(folder, &status) == 0 && is_shared(&status);
    if (!is_roots(&status))
        return true;
    if (!S_ISLNK(status.st_mode))
        return is_shared(&status) && !(status.st_mode & S_ISVTX);
    g_autofree char *target = g_file_read_link(path, NULL);
    if (!target || --*links_left < 0)
        return true;
    g_autofree char *whole =
        g_build_filename(g_path_is_absolute(target) ? "" : folder, target, NULL);
    return is_exposed(whole, links_left);
}

bool guarded_is_exposed(const char *path)
{
    g_autofree char *absolute = geteuid() == 0 ? make_absolute(path) : NULL;
    return absolute && is_exposed(absolute, &(int){MOST_LINKS});
}

static int open_from(int start, const char *path, int flags, int *links_left);

static int open_owned(int folder, const char *path, uid_t owner, int flags, int *links_left)
{
    g_auto(Descriptor) place = open_from(folder, path, O_PATH | O_CLOEXEC, links_left);
    struct stat status;
    if (place < 0 || fstat(place, &status) != 0 || status.st_uid != owner) {
        errno = LINK_REFUSED;
        return -1;
    }
    g_autofree char *again = g_strdup_printf("/proc/self/fd/%d", place);
    return open(again, flags & ~O_CREAT);
}

static int open_in(int folder, const char *name, int flags, int *links_left)
{
    g_auto(Descriptor) link = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (link < 0 || fstat(link, &status) != 0 || !S_ISLNK(status.st_mode))
        return openat(folder, name, flags | O_NOFOLLOW, 0666);
    /* Such a link, as behind /dev/stdout, leads to an open file and not to a path. */
    struct statfs system;
    if (fstatfs(link, &system) == 0 && system.f_type == PROC_SUPER_MAGIC)
        return openat(folder, name, flags, 0666);
    char target[PATH_MAX + 1] = "";
    errno = ELOOP;
    if (--*links_left < 0 || readlinkat(link, "", target, PATH_MAX) < 0)
        return -1;
    return is_roots(&status) ? open_from(folder, target, flags, links_left)
                             : open_owned(folder, target, status.st_uid, flags, links_left);
}

static int open_from(int start, const char *path, int flags, int *links_left)
{
    const char *slash = strrchr(path, '/');
    if (!slash || g_str_equal(path, "/"))
        return open_in(start, path, flags, links_left);
    g_autofree char *above = g_strndup(path, MAX(slash - path, 1));
    g_auto(Descriptor) folder =
        open_from(start, above, O_PATH | O_DIRECTORY | O_CLOEXEC, links_left);
    return folder < 0 ? -1 : open_in(folder, slash[1] ? slash + 1 : ".", flags, links_left);
}

int guarded_open(const char *path, int flags)
{
    if (geteuid() != 0)
        return open(path, flags | O_CLOEXEC, 0666);
    return open_from(AT_FDCWD, path, flags | O_CLOEXEC, &(int){MOST_LINKS});
}

const char *guarded_strerror(int cause)
{
    return cause == LINK_REFUSED ? "another user's symbolic link is on the way, and root follows "
                                   "such a link only to what that user owns"
                                 : g_strerror(cause);
}

const char *guarded_tmp_dir(void)
{
    return guarded_is_exposed(g_get_tmp_dir()) ? "/tmp" : g_get_tmp_dir();
}

char *guarded_make_tmp(const char *pattern)
{
    g_autofree char *path = g_build_filename(guarded_tmp_dir(), pattern, NULL);
    return g_mkdtemp(path) ? g_steal_pointer(&path) : NULL;
}

bool guarded_make_folders(const char *path)
{
    g_autofree char *above = g_path_get_dirname(path);
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return true;
    if (g_str_equal(above, path) || !guarded_make_folders(above))
        return false;
    g_autoptr(PinnedFolder) folder = pinned_folder_new(above);
    g_autofree char *place = folder ? pinned_folder_path(folder, path) : NULL;
    return g_file_test(path, G_FILE_TEST_IS_DIR) ||
           (place && (mkdir(place, 0777) == 0 || errno == EEXIST));
}

static void remove_folder_in(int above, const char *name, unsigned levels)
{
    int fd = openat(above, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (!g_str_equal(entry->d_name, ".") && !g_str_equal(entry->d_name, "..") &&
            unlinkat(fd, entry->d_name, 0) != 0 && levels > 1)
            remove_folder_in(fd, entry->d_name, levels - 1);
    closedir(listing);
    unlinkat(above, name, AT_REMOVEDIR);
}

void guarded_remove_folder(const char *path, unsigned levels)
{
    g_autoptr(PinnedFolder) above = pinned_folder_of(path);
    g_autofree char *place = above ? pinned_folder_path(above, path) : NULL;
    if (place)
        remove_folder_in(AT_FDCWD, place, levels);
}

PinnedFolder *pinned_folder_new(const char *path)
{
    PinnedFolder folder = {.fd = -1};
    if (!guarded_is_exposed(path))
        folder.path = make_absolute(path);
    else if ((folder.fd = guarded_open(path, O_PATH | O_DIRECTORY)) >= 0)
        folder.path = g_strdup_printf("/proc/self/fd/%d", folder.fd);
    return folder.path ? g_memdup2(&folder, sizeof folder) : NULL;
}

PinnedFolder *pinned_folder_of(const char *path)
{
    g_autofree char *above = g_path_get_dirname(path);
    return pinned_folder_new(above);
}

void pinned_folder_free(PinnedFolder *folder)
{
    if (folder->fd >= 0)
        close_quietly(folder->fd);
    g_free(folder->path);
    g_free(folder);
}

char *pinned_folder_path(const PinnedFolder *folder, const char *name)
{
    g_autofree char *last = g_path_get_basename(name);
    return g_build_filename(folder->path, last, NULL);
}
