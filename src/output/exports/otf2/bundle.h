/* The files of an archive: NAME.otf2, NAME.def and the folder NAME. They are written in a draft
 * folder, and replace an earlier archive only when they are whole. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "files/guarded.h"

typedef struct {
    char *folder;
    char *name;
    char *anchor;        /* the path of NAME.otf2 */
    PinnedFolder *place; /* the folder */
    char *draft_name;
    PinnedFolder *draft;
    char *made_folder; /* or NULL */
    PinnedFolder *above_made;
} Bundle;

/* `path` is the anchor if it ends in .otf2, and else a folder for traces.otf2. Fails if anything
 * but an archive has one of the three names. */
Bundle *bundle_new(const char *path, GError **error);

bool bundle_publish(Bundle *bundle, GError **error);

/* Removes the draft. */
void bundle_free(Bundle *bundle);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bundle, bundle_free)

/* Says why it cannot be written, and returns false. */
bool bundle_fail(const Bundle *bundle, const char *cause, GError **error);
