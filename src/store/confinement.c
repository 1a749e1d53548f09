#include "store/confinement.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/format.h"

#define VFS_NAME "dwell"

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

static void *register_vfs(G_GNUC_UNUSED void *unused)
{
    static sqlite3_vfs confined;
    plain = sqlite3_vfs_find(NULL);
    confined = *plain;
    confined.zName = VFS_NAME;
    confined.xOpen = open_file;
    confined.xAccess = look_for_file;
    confined.xFullPathname = keep_path;
    sqlite3_vfs_register(&confined, false);
    return NULL;
}

int confined_open(const char *path, bool may_write, sqlite3 **db)
{
    static GOnce once = G_ONCE_INIT;
    g_once(&once, register_vfs, NULL);
    int access = may_write ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY;
    return sqlite3_open_v2(path, db, access | SQLITE_OPEN_NOMUTEX, VFS_NAME);
}
