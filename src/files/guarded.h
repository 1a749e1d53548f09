/* Writing as root in places where another user can rename files and plant links, as after
 * `cd ~; sudo dwell`. Root follows such a user's link only to what that user owns. For anyone but
 * root these do what the plain calls do. All set errno on failure. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Whether Dwell is root, and another user could make `path` lead elsewhere. */
bool guarded_is_exposed(const char *path);

/* Like open(), with O_CLOEXEC and the mode 0666. `flags` must not have O_TRUNC. */
int guarded_open(const char *path, int flags);

/* Like g_strerror(), but it also explains a link that was not followed. */
const char *guarded_strerror(int cause);

/* TMPDIR, unless that is exposed. */
const char *guarded_tmp_dir(void);

/* Makes a private folder there, and returns its path. `pattern` ends in XXXXXX. */
char *guarded_make_tmp(const char *pattern);

/* Makes the folder, and any above it that are missing. */
bool guarded_make_folders(const char *path);

/* Removes a folder with what it holds, so many levels deep, and follows no link in it. */
void guarded_remove_folder(const char *path, unsigned levels);

/* A folder that cannot be swapped for another. The names in it still can. */
typedef struct {
    char *path; /* absolute, but perhaps of use only in this process */
    int fd;     /* -1 if the path is safe as it is, and then the folder need not exist */
} PinnedFolder;

PinnedFolder *pinned_folder_new(const char *path);

/* The one that holds `path`. */
PinnedFolder *pinned_folder_of(const char *path);

void pinned_folder_free(PinnedFolder *folder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PinnedFolder, pinned_folder_free)

/* The path in it of the last part of `name`. */
char *pinned_folder_path(const PinnedFolder *folder, const char *name);
