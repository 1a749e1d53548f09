/* Where results live: a new one starts as a hidden draft, and takes its name in one step. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "files/guarded.h"

/* Creates an empty private file in the folder of `path`, or in the current one if that is NULL,
 * and returns its absolute name, which holds until the caller frees `*folder`. Fails if `path` is
 * something that a result must not replace. */
char *placement_create_draft(const char *path, PinnedFolder **folder, GError **error);

/* Renames `draft` to `path` or, if that is NULL, to a free PROGRAM.N.dwell. Returns the name. */
char *placement_publish(const PinnedFolder *folder, const char *draft, const char *path,
                        const char *program, GError **error);

/* Sets `error` to say that `path` (NULL: a result in the current folder) cannot be written. */
void placement_set_error(GError **error, const char *path, const char *cause);

/* The name of the most recently written result in the current folder, or NULL. */
char *placement_newest_result(void);
