/* `dpkg -S` loads every package's list of files before it answers. Here the lists whose names are
 * most like the file's are searched first, and that mostly settles it. */
#include "symbols/package.h"

#include "symbols/debug_search.h"

#include <string.h>

#define LIST_SUFFIX ".list"

enum {
    RECENT_LISTS = 16,
};

static bool may_be_packaged(const char *path_without_usr)
{
    static const char *const folders[] = {"/lib", "/bin/", "/sbin/", "/opt/", "/games/", "/share/"};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
        if (g_str_has_prefix(path_without_usr, folders[i]))
            return true;
    return false;
}

static GPtrArray *names_of_lists(const char *folder)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name = NULL; entries && (name = g_dir_read_name(entries));)
        if (g_str_has_suffix(name, LIST_SUFFIX))
            g_ptr_array_add(names, g_strdup(name));
    return names;
}

static int likeness(const char *list, const char *file)
{
    /* These own many files that are not named after them. */
    if (g_str_has_prefix(list, "libc6:") || g_str_equal(list, "coreutils" LIST_SUFFIX))
        return INT_MAX;
    int shared = 0;
    while (file[shared] && list[shared] == g_ascii_tolower(file[shared]))
        shared++;
    return shared;
}

static int likeliest_first(const void *one, const void *other, void *file)
{
    return likeness(*(char *const *)other, file) - likeness(*(char *const *)one, file);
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

static const char *find_list(const char *folder, const char *line)
{
    /* A program's plug-ins come from a few packages, and are not named after them. */
    static __thread const char *recent[RECENT_LISTS];
    static __thread size_t found_count;
    for (size_t i = 0; i < RECENT_LISTS && recent[i]; i++)
        if (list_has(folder, recent[i], line))
            return recent[i];
    g_autoptr(GPtrArray) lists = names_of_lists(folder);
    g_ptr_array_sort_with_data(lists, likeliest_first, strrchr(line, '/') + 1);
    for (unsigned i = 0; i < lists->len; i++)
        if (list_has(folder, lists->pdata[i], line))
            return recent[found_count++ % RECENT_LISTS] = g_intern_string(lists->pdata[i]);
    return NULL;
}

char *package_owning(const char *path, const char *root)
{
    const char *file = g_str_has_prefix(path, "/usr/") ? path + strlen("/usr") : path;
    if (!may_be_packaged(file))
        return NULL;
    g_autofree char *line = g_strconcat(file, "\n", NULL);
    g_autofree char *folder = path_under_root(root, "/var/lib/dpkg/info");
    const char *name = find_list(folder, line);
    return name ? g_strndup(name, strlen(name) - strlen(LIST_SUFFIX)) : NULL;
}
