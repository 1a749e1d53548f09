#include "record/jit/home.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "files/rooted.h"
#include "record/clock.h"
#include "record/jit/dump_clock.h"
#include "record/procfs.h"

Home home_find(uint32_t namespace, pid_t id, int64_t start_ns)
{
    pid_t pid = namespace ? procfs_outer_pid(namespace, id) : id;
    Home home = {.pid = pid,
                 .inner_pid = namespace ? id : procfs_inner_pid(pid) ?: id,
                 .start_ns = start_ns >= 0 ? start_ns : procfs_start_ns(pid),
                 .end_ns = INT64_MAX};
    g_autofree char *uid = procfs_status_field(pid, "Uid");
    g_autofree char *folder = g_strdup_printf("/proc/%d", pid);
    struct stat status;
    if (!uid || stat(folder, &status) != 0)
        return home;
    home.real_uid = (uid_t)strtoul(uid, NULL, 10);
    home.effective_uid = status.st_uid;
    if (root_find(pid, &home.root))
        home.clock_ahead_ns = procfs_clock_offset_of(pid) - procfs_clock_offset_ns();
    return home;
}

Home home_of_parent(const Home *child, pid_t id, int64_t start_ns, int64_t end_ns)
{
    Home home = *child;
    home.pid = 0;
    home.inner_pid = id;
    home.root = root_ref(child->root);
    home.start_ns = start_ns;
    home.end_ns = end_ns;
    return home;
}

void home_clear(Home *home)
{
    g_clear_pointer(&home->root, root_unref);
}

bool home_predates(const Home *home, int64_t written_ns)
{
    return written_ns < home->start_ns - clock_tick_ns() - NS_PER_MS;
}

/* A server may have written the file as root, before it gave that up. */
static const char *distrust(const Home *home, int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return g_strerror(errno);
    uid_t owner = status.st_uid;
    if (owner != home->real_uid && owner != home->effective_uid && owner != 0 && owner != geteuid())
        return "it belongs to another user than the process";
    if (status.st_nlink > 1)
        return "it is a hard link";
    int64_t written_ns = clock_from_file_time(status.st_mtim);
    if (home_predates(home, written_ns) || written_ns - NS_PER_SECOND > home->end_ns)
        return "it is from another process that had the same id";
    return NULL;
}

int home_open_by_name(const Home *home, const char *path, const char **refusal)
{
    int fd = rooted_open(root_folder(home->root), path, O_NOFOLLOW);
    if (fd < 0) {
        if (errno != ENOENT && errno != ENOTDIR)
            *refusal = errno == EINVAL ? "it is not a regular file" : g_strerror(errno);
        return -1;
    }
    *refusal = distrust(home, fd);
    if (!*refusal)
        return fd;
    close(fd);
    return -1;
}

static int open_inode(const char *root, const char *path, uint64_t inode)
{
    struct stat status;
    int fd = rooted_open(root, path, O_NOFOLLOW);
    if (fd < 0 || (fstat(fd, &status) == 0 && (uint32_t)status.st_ino == (uint32_t)inode))
        return fd;
    close(fd);
    return -1;
}

/* Under chroot, /proc gives the path as Dwell sees it. */
int home_open_mapped(const Home *home, const char *path, uint64_t inode)
{
    int fd = open_inode(root_folder(home->root), path, inode);
    return fd < 0 && home->root ? open_inode(NULL, path, inode) : fd;
}
