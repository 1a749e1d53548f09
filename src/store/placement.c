#include "store/placement.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

#include "store/format.h"

#define LONGEST_STEM 200 /* leaves room for the number and the suffixes within NAME_MAX */

void placement_set_error(GError **error, const char *path, const char *cause)
{
    g_set_error(error, STORE_ERROR, STORE_ERROR_CANNOT_WRITE,
                "cannot write %s: %s.\nName another place for the result with -o FILE.",
                path ? path : "a result in the current folder", cause);
}

/* Why a result must not take the name `path`, or NULL if it may. */
static const char *obstacle_at(const char *path)
{
    if (!*path)
        return "the name is empty";
    struct stat status;
    g_autofree char *journal = g_strconcat(path, STORE_JOURNAL_SUFFIX, NULL);
    if (lstat(journal, &status) != 0 && errno != ENOENT)
        return g_strerror(errno);
    if (lstat(path, &status) != 0)
        return errno == ENOENT ? NULL : g_strerror(errno);
    if (S_ISDIR(status.st_mode))
        return "it is a folder";
    if (S_ISLNK(status.st_mode))
        return "it is a symbolic link";
    if (!S_ISREG(status.st_mode))
        return "it is not a regular file";
    return access(path, W_OK) == 0 ? NULL : g_strerror(errno);
}

char *placement_create_draft(const char *path, PinnedFolder **folder, GError **error)
{
    const char *obstacle = path ? obstacle_at(path) : NULL;
    if (obstacle) {
        placement_set_error(error, path, obstacle);
        return NULL;
    }
    g_autoptr(PinnedFolder) pinned = pinned_folder_of(path ?: ".");
    g_autofree char *draft = pinned ? pinned_folder_path(pinned, ".dwell-XXXXXX") : NULL;
    int fd = draft ? g_mkstemp_full(draft, O_RDWR | O_CLOEXEC, 0600) : -1;
    if (fd < 0) {
        placement_set_error(error, path, guarded_strerror(errno));
        return NULL;
    }
    close(fd);
    *folder = g_steal_pointer(&pinned);
    return g_steal_pointer(&draft);
}

/* The highest N among the current folder's files PREFIX + N + ".dwell". */
static uint64_t highest_number(const char *prefix)
{
    uint64_t highest = 0;
    g_autoptr(GDir) folder = g_dir_open(".", 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        if (!g_str_has_prefix(name, prefix) || !g_ascii_isdigit(name[strlen(prefix)]))
            continue;
        char *end;
        uint64_t number = g_ascii_strtoull(name + strlen(prefix), &end, 10);
        if (g_str_equal(end, STORE_SUFFIX) && number < INT64_MAX)
            highest = MAX(highest, number);
    }
    return highest;
}

/* Creating the name exclusively settles a race between runs on any file system, NFS included. */
static char *claim_numbered_name(const char *program, GError **error)
{
    g_autofree char *prefix = g_strdup_printf("%.*s.", LONGEST_STEM, *program ? program : "run");
    g_strdelimit(prefix, "/\n\r\t\033", '_');
    for (uint64_t number = highest_number(prefix) + 1;; number++) {
        g_autofree char *name =
            g_strdup_printf("%s%" G_GUINT64_FORMAT STORE_SUFFIX, prefix, number);
        int fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (fd >= 0) {
            close(fd);
            return g_steal_pointer(&name);
        }
        if (errno != EEXIST) {
            placement_set_error(error, name, g_strerror(errno));
            return NULL;
        }
    }
}

char *placement_publish(const PinnedFolder *folder, const char *draft, const char *path,
                        const char *program, GError **error)
{
    g_autofree char *name = path ? g_strdup(path) : claim_numbered_name(program, error);
    if (!name)
        return NULL;
    g_autofree char *place = pinned_folder_path(folder, name);
    /* SQLite would play the journal of the name's last owner back into this result. */
    g_autofree char *journal = g_strconcat(place, STORE_JOURNAL_SUFFIX, NULL);
    const char *obstacle = obstacle_at(place);
    if (!obstacle && ((unlink(journal) != 0 && errno != ENOENT) || rename(draft, place) != 0))
        obstacle = g_strerror(errno);
    if (!obstacle)
        return g_steal_pointer(&name);
    placement_set_error(error, name, obstacle);
    if (!path)
        unlink(name);
    return NULL;
}

char *placement_newest_result(void)
{
    char *newest = NULL;
    struct timespec newest_time = {0};
    g_autoptr(GDir) folder = g_dir_open(".", 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        struct stat status;
        if (!g_str_has_suffix(name, STORE_SUFFIX) || stat(name, &status) != 0 ||
            !S_ISREG(status.st_mode))
            continue;
        int64_t lead = status.st_mtim.tv_sec != newest_time.tv_sec
                           ? status.st_mtim.tv_sec - newest_time.tv_sec
                           : status.st_mtim.tv_nsec - newest_time.tv_nsec;
        if (!newest || lead > 0 || (lead == 0 && strverscmp(name, newest) > 0)) {
            g_free(newest);
            newest = g_strdup(name);
            newest_time = status.st_mtim;
        }
    }
    return newest;
}
