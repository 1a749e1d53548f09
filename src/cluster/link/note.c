#include "cluster/link/note.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "files/guarded.h"

bool note_write(const char *folder, const char *name, GBytes *message)
{
    g_autoptr(PinnedFolder) pinned = pinned_folder_new(folder);
    if (!pinned)
        return false;
    g_autofree char *path = pinned_folder_path(pinned, name);
    g_autofree char *draft = g_strconcat(path, ".part", NULL);
    /* GLib's own atomic way would wait for the disk. */
    return g_file_set_contents_full(draft, g_bytes_get_data(message, NULL),
                                    (gssize)g_bytes_get_size(message), G_FILE_SET_CONTENTS_NONE,
                                    0600, NULL) &&
           rename(draft, path) == 0;
}

GBytes *note_read(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    if (fd < 0)
        return NULL;
    g_autofree char *data = g_malloc(PROTOCOL_MESSAGE_BYTES + 1);
    ssize_t size = read(fd, data, PROTOCOL_MESSAGE_BYTES + 1);
    close(fd);
    return size < 0 ? NULL : g_bytes_new(data, size);
}

void note_remove(const char *folder, const char *name)
{
    g_autoptr(PinnedFolder) pinned = pinned_folder_new(folder);
    g_autofree char *path = pinned ? pinned_folder_path(pinned, name) : NULL;
    if (path)
        unlink(path);
}
