#include "cluster/front/folder.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/format.h"
#include "store/placement.h"
#include "store/reader.h"

/* With no ".." in it, but with its links where that can be: they may be all that nodes have. */
static char *tidy_path(const char *folder)
{
    g_autofree char *tidy = g_canonicalize_filename(folder, NULL);
    return g_file_test(tidy, G_FILE_TEST_IS_DIR) ? g_steal_pointer(&tidy) : realpath(folder, NULL);
}

char *folder_make(const char *output, GError **error)
{
    g_autoptr(PinnedFolder) above = NULL;
    g_autofree char *draft = placement_create_draft(output, &above, error);
    if (!draft)
        return NULL;
    unlink(draft);
    g_autofree char *made = pinned_folder_path(above, "dwell-nodes-XXXXXX");
    char *path = !g_mkdtemp(made) ? NULL : above->fd < 0 ? tidy_path(made) : realpath(made, NULL);
    if (!path)
        placement_set_error(error, output, g_strerror(errno));
    return path;
}

unsigned folder_count_results(const char *folder)
{
    unsigned count = 0;
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        count += g_str_has_suffix(name, STORE_SUFFIX);
    return count;
}

int64_t folder_bytes(const char *folder)
{
    int64_t bytes = 0;
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat status;
        bytes += stat(path, &status) == 0 ? status.st_size : 0;
    }
    return bytes;
}

bool folder_results_are_whole(char *const *paths)
{
    for (; *paths; paths++) {
        g_autoptr(Result) result = result_open(*paths, NULL);
        if (!result || !result->run.finished)
            return false;
    }
    return true;
}

void folder_remove(const char *folder)
{
    guarded_remove_folder(folder, 1);
}
