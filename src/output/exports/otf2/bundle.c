#include "output/exports/otf2/bundle.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ANCHOR_ENDING ".otf2"
#define MAGIC_OFFSET 2

/* The anchor is last, so that a reader finds a whole archive or none. */
static const char *const endings[] = {"", ".def", ANCHOR_ENDING};

static char *path_in(const Bundle *bundle, const char *folder, const char *ending)
{
    g_autofree char *name = g_strconcat(bundle->name, ending, NULL);
    return g_build_filename(folder, name, NULL);
}

bool bundle_fail(const Bundle *bundle, const char *cause, GError **error)
{
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_IO, "cannot write %s: %s.", bundle->anchor,
                cause);
    return false;
}

/* 0 if there is nothing. */
static mode_t type_of(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 ? status.st_mode & S_IFMT : 0;
}

static bool is_anchor(const char *path)
{
    char start[MAGIC_OFFSET + sizeof "OTF2"];
    FILE *file = type_of(path) == S_IFREG ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    bool is_long_enough = fread(start, sizeof start, 1, file) == 1;
    fclose(file);
    return is_long_enough && memcmp(start + MAGIC_OFFSET, "OTF2", sizeof "OTF2") == 0;
}

static bool holds_only_locations(const char *path)
{
    g_autoptr(GDir) folder = type_of(path) == S_IFDIR ? g_dir_open(path, 0, NULL) : NULL;
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        const char *ending = name + strspn(name, "0123456789");
        g_autofree char *file = g_build_filename(path, name, NULL);
        if (ending == name || type_of(file) != S_IFREG ||
            (!g_str_equal(ending, ".evt") && !g_str_equal(ending, ".def")))
            return false;
    }
    return folder != NULL;
}

static bool check_way(const Bundle *bundle, GError **error)
{
    g_autofree char *locations = path_in(bundle, bundle->folder, "");
    g_autofree char *definitions = path_in(bundle, bundle->folder, ".def");
    bool has_archive = is_anchor(bundle->anchor);
    const char *obstacle = NULL;
    if (type_of(bundle->anchor) && !has_archive)
        obstacle = bundle->anchor;
    else if (type_of(definitions) && !(has_archive && type_of(definitions) == S_IFREG))
        obstacle = definitions;
    else if (type_of(locations) && !(has_archive && holds_only_locations(locations)))
        obstacle = locations;
    if (obstacle)
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_EXIST,
                    "cannot write %s: %s would be lost, and is not just an OTF2 archive's.\n"
                    "An archive is NAME.otf2, NAME.def and a folder NAME. Choose another with -o.",
                    bundle->anchor, obstacle);
    return !obstacle;
}

static void make_folder(Bundle *bundle)
{
    g_autofree char *path = g_strdup(bundle->folder);
    for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
        path[--length] = '\0';
    bundle->above_made = pinned_folder_of(path);
    g_autofree char *place =
        bundle->above_made ? pinned_folder_path(bundle->above_made, path) : NULL;
    if (place && mkdir(place, 0777) == 0)
        bundle->made_folder = g_steal_pointer(&place);
}

static bool make_draft(Bundle *bundle)
{
    if (!(bundle->place = pinned_folder_new(bundle->folder)))
        return false;
    g_autofree char *name = path_in(bundle, bundle->place->path, ".draft-XXXXXX");
    if (!g_mkdtemp(name))
        return false;
    bundle->draft_name = g_steal_pointer(&name);
    if (!(bundle->draft = pinned_folder_new(bundle->draft_name)))
        return false;
    /* The folder's owner may have put one of their own in its place, with links in it. */
    struct stat status;
    errno = EPERM;
    return bundle->draft->fd < 0 || (fstat(bundle->draft->fd, &status) == 0 && status.st_uid == 0);
}

Bundle *bundle_new(const char *path, GError **error)
{
    g_autoptr(Bundle) bundle = g_new0(Bundle, 1);
    g_autofree char *base = g_path_get_basename(path);
    if (g_str_has_suffix(path, ANCHOR_ENDING) && base[0] != '.') {
        bundle->folder = g_path_get_dirname(path);
        bundle->name = g_strndup(base, strlen(base) - strlen(ANCHOR_ENDING));
        bundle->anchor = g_strdup(path);
    } else {
        bundle->folder = g_strdup(path);
        bundle->name = g_strdup("traces");
        bundle->anchor = path_in(bundle, path, ANCHOR_ENDING);
        make_folder(bundle);
    }
    if (!check_way(bundle, error))
        return NULL;
    if (!make_draft(bundle)) {
        bundle_fail(bundle, guarded_strerror(errno), error);
        return NULL;
    }
    return g_steal_pointer(&bundle);
}

bool bundle_publish(Bundle *bundle, GError **error)
{
    g_autofree char *earlier = path_in(bundle, bundle->place->path, "");
    g_autofree char *aside = path_in(bundle, bundle->draft->path, ".earlier");
    if (!check_way(bundle, error))
        return false;
    if (rename(earlier, aside) != 0 && errno != ENOENT)
        return bundle_fail(bundle, g_strerror(errno), error);
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
        g_autofree char *from = path_in(bundle, bundle->draft->path, endings[i]);
        g_autofree char *to = path_in(bundle, bundle->place->path, endings[i]);
        if (rename(from, to) != 0)
            return bundle_fail(bundle, g_strerror(errno), error);
    }
    return true;
}

void bundle_free(Bundle *bundle)
{
    if (bundle->draft_name)
        guarded_remove_folder(bundle->draft_name, 2);
    if (bundle->made_folder)
        rmdir(bundle->made_folder); /* if it has stayed empty */
    g_clear_pointer(&bundle->draft, pinned_folder_free);
    g_clear_pointer(&bundle->place, pinned_folder_free);
    g_clear_pointer(&bundle->above_made, pinned_folder_free);
    g_free(bundle->made_folder);
    g_free(bundle->folder);
    g_free(bundle->name);
    g_free(bundle->anchor);
    g_free(bundle->draft_name);
    g_free(bundle);
}
