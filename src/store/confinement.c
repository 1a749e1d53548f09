#include "store/confinement.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "store/format.h"

#define VFS_NAME "dwell"
#define LOCKLESS_VFS_NAME "dwell-lockless"

/* Not in every <linux/magic.h>. */
#define LUSTRE_MAGIC 0x0bd00bd0U
#define CIFS_MAGIC 0xff534d42U
#define SMB2_MAGIC 0xfe534d42U

static sqlite3_vfs *plain;

/* In a folder such as /tmp, anyone can leave a journal beside root's result. */
static bool is_planted(const char *journal, uid_t owner)
{
    g_autofree char *result = g_strndup(journal, strlen(journal) - strlen(STORE_JOURNAL_SUFFIX));
    struct stat status;
    return geteuid() == 0 && owner != 0 && lstat(result, &status) == 0 && status.st_uid != owner;
}

static int open_file(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags, int *got)
{
    /* To open a FIFO would be to wait for ever. */
    struct stat status;
    bool is_odd = name && lstat(name, &status) == 0 &&
                  (!S_ISREG(status.st_mode) ||
                   ((flags & SQLITE_OPEN_MAIN_JOURNAL) && is_planted(name, status.st_uid)));
    if (!is_odd && !(flags & (SQLITE_OPEN_SUPER_JOURNAL | SQLITE_OPEN_WAL)))
        return plain->xOpen(vfs, name, file, flags, got);
    file->pMethods = NULL;
    errno = EPERM;
    return SQLITE_CANTOPEN;
}

static int look_for_file(sqlite3_vfs *vfs, const char *name, int flags, int *is_there)
{
    struct stat status;
    *is_there = false;
    bool may_be_journal = g_str_has_suffix(name, STORE_JOURNAL_SUFFIX) &&
                          lstat(name, &status) == 0 && S_ISREG(status.st_mode);
    return may_be_journal ? plain->xAccess(vfs, name, flags, is_there) : SQLITE_OK;
}

/* SQLite would resolve the link by which a folder is pinned. */
static int keep_path(G_GNUC_UNUSED sqlite3_vfs *vfs, const char *name, int size, char *out)
{
    errno = ENAMETOOLONG;
    return g_strlcpy(out, name, size) < (size_t)size ? SQLITE_OK : SQLITE_CANTOPEN;
}

static void derive_vfs(sqlite3_vfs *confined, const sqlite3_vfs *base, const char *name)
{
    *confined = *base;
    confined->zName = name;
    confined->xOpen = open_file;
    confined->xAccess = look_for_file;
    confined->xFullPathname = keep_path;
    sqlite3_vfs_register(confined, false);
}

/* The two bases have the same functions, and differ in their data. */
static void *register_vfs(G_GNUC_UNUSED void *unused)
{
    static sqlite3_vfs locking, lockless;
    plain = sqlite3_vfs_find("unix");
    derive_vfs(&locking, plain, VFS_NAME);
    derive_vfs(&lockless, sqlite3_vfs_find("unix-none"), LOCKLESS_VFS_NAME);
    return NULL;
}

/* NFS without its lock daemon answers ENOLCK, which SQLite takes for another's lock; Lustre without
 * the option flock answers ENOSYS. */
static bool lacks_locks(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return false;
    bool lacks = fcntl(fd, F_SETLK, &(struct flock){.l_type = F_RDLCK, .l_len = 1}) != 0 &&
                 (errno == ENOLCK || errno == ENOSYS || errno == EOPNOTSUPP);
    close(fd);
    return lacks;
}

/* These may be mounted to keep each machine's locks to itself: nolock, localflock, nobrl. */
static bool is_on_network(const char *path)
{
    struct statfs system;
    uint32_t kind = statfs(path, &system) == 0 ? (uint32_t)system.f_type : 0;
    return kind == NFS_SUPER_MAGIC || kind == LUSTRE_MAGIC || kind == CIFS_MAGIC ||
           kind == SMB2_MAGIC;
}

bool confined_sees_all_locks(const char *path)
{
    return !is_on_network(path) && !lacks_locks(path);
}

int confined_open(const char *path, bool may_write, sqlite3 **db)
{
    static GOnce once = G_ONCE_INIT;
    g_once(&once, register_vfs, NULL);
    int access = may_write ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY;
    return sqlite3_open_v2(path, db, access | SQLITE_OPEN_NOMUTEX,
                           lacks_locks(path) ? LOCKLESS_VFS_NAME : VFS_NAME);
}
