/* The "/" of a process that has another than Dwell: one in a container, or under chroot. Holding
 * it keeps the container's files within reach after its last process has ended. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct Root Root;

/* Sets `*root` to NULL for Dwell's own. Fails if the process is gone, or another user's. */
bool root_find(pid_t pid, Root **root);

/* These take NULL too. */
Root *root_ref(Root *root);
void root_unref(Root *root);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Root, root_unref)

/* A folder through which it can be seen while it is held; NULL for Dwell's own. */
const char *root_folder(const Root *root);
