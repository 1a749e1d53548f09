#include "symbols/source_path.h"

#include <glib.h>
#include <stdbool.h>
#include <stdlib.h>

/* g_canonicalize_filename would put Dwell's own folder before a relative path. */
static char *without_dots(const char *path)
{
    bool is_absolute = g_path_is_absolute(path);
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    g_autofree char **kept = g_new0(char *, g_strv_length(parts) + 1);
    size_t count = 0;
    for (char **part = parts; *part; part++) {
        bool is_parent = g_str_equal(*part, "..");
        if (is_parent && count && !g_str_equal(kept[count - 1], ".."))
            kept[--count] = NULL;
        else if (**part && !g_str_equal(*part, ".") && !(is_parent && is_absolute))
            kept[count++] = *part;
    }
    g_autofree char *joined = g_strjoinv("/", kept);
    return g_strconcat(is_absolute ? "/" : "", joined, NULL);
}

char *source_path_join(const char *base, const char *folder, const char *name)
{
    g_autoptr(GString) path = g_string_new(name);
    const char *outer[] = {folder, base};
    for (size_t i = 0; i < G_N_ELEMENTS(outer) && !g_path_is_absolute(path->str); i++)
        if (outer[i] && *outer[i])
            g_string_prepend(g_string_prepend_c(path, '/'), outer[i]);

    g_autofree char *plain = without_dots(path->str);
    /* ".." after a symbolic link leads elsewhere, as in clang's /bin/../lib/gcc/../../include. */
    if (g_path_is_absolute(plain) && strstr(path->str, "/../") &&
        !g_file_test(plain, G_FILE_TEST_EXISTS)) {
        char *real = realpath(path->str, NULL);
        if (real)
            return real;
    }
    return g_steal_pointer(&plain);
}
