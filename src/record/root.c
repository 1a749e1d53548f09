#include "record/root.h"

#include <fcntl.h>
#include <stdint.h>
#include <sys/stat.h>
#include <unistd.h>

/* A mount's id is not reused while it is held. */
typedef struct {
    uint64_t mount;
    uint64_t inode;
} Identity;

struct Root {
    Identity identity;
    int fd;
    int namespace_fd; /* without it, the mounts below `fd` would go with the last process */
    char *folder;
};

static GList *held; /* only the recorder's main thread takes and drops roots */

static bool identify(int folder, const char *path, Identity *out)
{
    struct statx status;
    if (statx(folder, path, AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &status) != 0)
        return false;
    *out = (Identity){status.stx_mnt_id, status.stx_ino};
    return true;
}

static bool is_same(Identity a, Identity b)
{
    return a.mount == b.mount && a.inode == b.inode;
}

static Root *hold(pid_t pid, int fd, Identity identity)
{
    for (GList *link = held; link; link = link->next)
        if (is_same(((Root *)link->data)->identity, identity))
            return root_ref(link->data);
    g_autofree char *namespace = g_strdup_printf("/proc/%d/ns/mnt", pid);
    Root *root = g_rc_box_new(Root);
    *root = (Root){identity, fcntl(fd, F_DUPFD_CLOEXEC, 0), open(namespace, O_RDONLY | O_CLOEXEC)};
    root->folder = g_strdup_printf("/proc/self/fd/%d", root->fd);
    held = g_list_prepend(held, root);
    return root;
}

bool root_find(pid_t pid, Root **root)
{
    *root = NULL;
    g_autofree char *path = g_strdup_printf("/proc/%d/root", pid);
    int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return false;
    Identity its, ours;
    bool is_found = identify(fd, "", &its) && identify(AT_FDCWD, "/", &ours);
    if (is_found && !is_same(its, ours))
        *root = hold(pid, fd, its);
    close(fd);
    return is_found;
}

Root *root_ref(Root *root)
{
    return root ? g_rc_box_acquire(root) : NULL;
}

static void let_go(void *data)
{
    Root *root = data;
    held = g_list_remove(held, root);
    close(root->fd);
    if (root->namespace_fd >= 0)
        close(root->namespace_fd);
    g_free(root->folder);
}

void root_unref(Root *root)
{
    if (root)
        g_rc_box_release_full(root, let_go);
}

const char *root_folder(const Root *root)
{
    return root ? root->folder : NULL;
}
