/* `dpkg -S` loads every package's list of files before it answers. Here the lists whose names are
 * most like the file's are searched first, and that mostly settles it. */
#include "symbols/package.h"

#include "symbols/debug_search.h"

#include <string.h>
#include <sys/stat.h>

#define LIST_SUFFIX ".list"

typedef struct {
    char *name;
    bool has_owned; /* a file that was asked about */
    int likeness;   /* to the file that is being asked about */
} List;

/* Those of the folder that was searched last: to list it takes longer than most searches do. */
static struct {
    GMutex lock;
    struct stat folder;
    GArray *lists;
} known;

static bool may_be_packaged(const char *path_without_usr)
{
    static const char *const folders[] = {"/lib", "/bin/", "/sbin/", "/opt/", "/games/", "/share/"};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
        if (g_str_has_prefix(path_without_usr, folders[i]))
            return true;
    return false;
}

static void clear_list(void *list)
{
    g_free(((List *)list)->name);
}

static GArray *read_lists(const char *folder)
{
    GArray *lists = g_array_new(false, false, sizeof(List));
    g_array_set_clear_func(lists, clear_list);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name = NULL; entries && (name = g_dir_read_name(entries));)
        if (g_str_has_suffix(name, LIST_SUFFIX))
            g_array_append_vals(lists, &(List){.name = g_strdup(name)}, 1);
    return lists;
}

static GArray *lists_in(const char *folder)
{
    struct stat status;
    if (stat(folder, &status) != 0)
        return NULL;
    if (status.st_dev != known.folder.st_dev || status.st_ino != known.folder.st_ino ||
        memcmp(&status.st_mtim, &known.folder.st_mtim, sizeof status.st_mtim) != 0) {
        g_clear_pointer(&known.lists, g_array_unref);
        known.lists = read_lists(folder);
        known.folder = status;
    }
    return known.lists;
}

static int shared_start(const char *one, const char *other)
{
    int shared = 0;
    while (one[shared] && one[shared] == other[shared])
        shared++;
    return shared;
}

/* The start of the file's name may be anywhere in the package's: `x86-64-linux-gnu-as` is in
 * `binutils-x86-64-linux-gnu`. */
static int likeness(const List *list, const char *file)
{
    /* A program's plug-ins come from a few packages, and are not named after them. Nor are most
     * files of these two. */
    if (list->has_owned || g_str_has_prefix(list->name, "libc6:") ||
        g_str_equal(list->name, "coreutils" LIST_SUFFIX))
        return INT_MAX;
    int most = shared_start(list->name, file);
    for (const char *dash = strchr(list->name, '-'); dash; dash = strchr(dash + 1, '-'))
        most = MAX(most, shared_start(dash + 1, file));
    return most;
}

static int likeliest_first(const void *one, const void *other)
{
    return ((const List *)other)->likeness - ((const List *)one)->likeness;
}

static void sort_by_likeness(GArray *lists, const char *path)
{
    g_autofree char *file = g_strdelimit(g_ascii_strdown(strrchr(path, '/') + 1, -1), "_", '-');
    for (unsigned i = 0; i < lists->len; i++)
        g_array_index(lists, List, i).likeness = likeness(&g_array_index(lists, List, i), file);
    g_array_sort(lists, likeliest_first);
}

/* With a merged /usr, a package may list /lib/x for what programs see as /usr/lib/x. */
static bool list_has(const char *folder, const char *name, const char *line_without_usr)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *list = NULL;
    if (!g_file_get_contents(path, &list, NULL, NULL))
        return false;
    for (char *found = list; (found = strstr(found, line_without_usr)); found++) {
        const char *newline = memrchr(list, '\n', found - list);
        const char *start = newline ? newline + 1 : list;
        if (start == found || (start + strlen("/usr") == found && g_str_has_prefix(start, "/usr")))
            return true;
    }
    return false;
}

char *package_owning(const char *path, const char *root)
{
    const char *file = g_str_has_prefix(path, "/usr/") ? path + strlen("/usr") : path;
    if (!may_be_packaged(file))
        return NULL;
    g_autofree char *line = g_strconcat(file, "\n", NULL);
    g_autofree char *folder = path_under_root(root, "/var/lib/dpkg/info");
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&known.lock);
    GArray *lists = lists_in(folder);
    if (!lists)
        return NULL;
    sort_by_likeness(lists, file);
    for (unsigned i = 0; i < lists->len; i++) {
        List *list = &g_array_index(lists, List, i);
        if (list_has(folder, list->name, line)) {
            list->has_owned = true;
            return g_strndup(list->name, strlen(list->name) - strlen(LIST_SUFFIX));
        }
    }
    return NULL;
}
