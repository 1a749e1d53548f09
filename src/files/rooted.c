#include "files/rooted.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static void close_quietly(int fd)
{
    int cause = errno;
    close(fd);
    errno = cause;
}

static int locate(const char *root, const char *path, int flags)
{
    if (!root)
        return open(path, O_PATH | O_CLOEXEC | flags);
    int folder = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return -1;
    struct open_how how = {.flags = (unsigned)(O_PATH | O_CLOEXEC | flags),
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int place = (int)syscall(SYS_openat2, folder, path, &how, sizeof how);
    close_quietly(folder);
    return place;
}

int rooted_open(const char *root, const char *path, int flags)
{
    int place = locate(root, path, flags);
    if (place < 0)
        return -1;
    struct stat status;
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", place);
    int fd = -1;
    if (fstat(place, &status) == 0 && S_ISREG(status.st_mode))
        fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    else
        errno = EINVAL;
    close_quietly(place);
    return fd;
}
