#include "store/source_options.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

static char *check_map(const char *map)
{
    const char *sign = strchr(map, '=');
    if (!sign || sign[1] == '\0')
        return g_strdup_printf("--source-map takes OLD=NEW, as in /build/app=$HOME/app, not '%s'.",
                               map);
    if (!g_file_test(sign + 1, G_FILE_TEST_EXISTS))
        return g_strdup_printf("--source-map names %s, which does not exist.", sign + 1);
    return NULL;
}

char *source_options_check(const SourceOptions *options)
{
    char *wrong = NULL;
    for (char **map = options->maps; map && *map && !wrong; map++)
        wrong = check_map(*map);
    if (wrong || !options->encoding)
        return wrong;
    g_autofree char *nothing = g_convert("", 0, "UTF-8", options->encoding, NULL, NULL, NULL);
    if (!nothing || !*options->encoding)
        return g_strdup_printf("there is no encoding '%s': `iconv -l` lists them.",
                               options->encoding);
    return NULL;
}

/* What follows the folder `old` in `path`, or NULL. An empty `old` stands before a relative path.
 */
static const char *after_folder(const char *path, const char *old, size_t length)
{
    while (length > 1 && old[length - 1] == '/')
        length--;
    if (length == 0 || (length == 1 && *old == '.'))
        return g_path_is_absolute(path) ? NULL : path;
    bool is_whole = strncmp(path, old, length) == 0 &&
                    (old[length - 1] == '/' || path[length] == '/' || path[length] == '\0');
    return is_whole ? path + length : NULL;
}

/* A result may come from anyone, so its paths must not lead out of the tree that the user named. */
static char *place_under(const char *tree, const char *rest)
{
    g_autofree char *root = g_canonicalize_filename(tree, NULL);
    g_autofree char *joined = g_build_filename(root, rest, NULL);
    g_autofree char *place = g_canonicalize_filename(joined, NULL);
    bool is_there =
        after_folder(place, root, strlen(root)) && g_file_test(place, G_FILE_TEST_IS_REGULAR);
    return is_there ? g_steal_pointer(&place) : NULL;
}

char *source_options_locate(char *const *maps, const char *path)
{
    char *place = NULL;
    for (char *const *map = maps; map && *map && !place; map++) {
        const char *sign = strchr(*map, '=');
        const char *rest = after_folder(path, *map, (size_t)(sign - *map));
        place = rest ? place_under(sign + 1, rest) : NULL;
    }
    return place;
}
