#include "store/untrusted.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

#include "files/guarded.h"
#include "files/shell.h"
#include "store/confinement.h"

#define PATIENCE_MS 10000
#define LONGEST_VALUE (64 << 20)
#define FORMAT_WITH_LOG 2

/* The start of every SQLite file. Numbers are big-endian. */
typedef struct {
    char magic[16];
    uint16_t page_size;
    uint8_t write_format, read_format;
    uint8_t before_pages[8];
    uint32_t pages;
    uint8_t before_version[28];
    uint32_t user_version;
    uint32_t before_application;
    uint32_t application_id;
} Header;
G_STATIC_ASSERT(offsetof(Header, application_id) == 68);

static bool fail_unreadable(GError **error, const char *path, const char *cause)
{
    g_set_error(error, STORE_ERROR, STORE_ERROR_CANNOT_READ, "cannot read %s: %s.", path, cause);
    return false;
}

static bool fail_foreign(GError **error, const char *path, const char *cause)
{
    g_set_error(error, STORE_ERROR, STORE_ERROR_NOT_A_RESULT,
                "%s: not a Dwell result: %s.\nRecord one with: dwell run COMMAND", path, cause);
    return false;
}

/* Folded stacks are text, and have no mark of their own. */
static bool fail_other_kind(GError **error, const char *path, const char *magic)
{
    bool is_of_perf = memcmp(magic, "PERFILE2", strlen("PERFILE2")) == 0;
    g_autofree char *word = shell_word(path, "", false);
    g_set_error(error, STORE_ERROR, STORE_ERROR_NOT_A_RESULT,
                "%s: not a Dwell result: %s.\n%s: dwell import %s", path,
                is_of_perf ? "it is a recording of perf's" : "it is another kind of file",
                is_of_perf ? "Import it first"
                           : "If it is a pprof profile or folded stacks, import it first",
                word);
    return false;
}

bool untrusted_fail_damaged(GError **error, const char *path, const char *cause)
{
    g_set_error(error, STORE_ERROR, STORE_ERROR_DAMAGED,
                "%s: the result is damaged: %s.\nCopy it again from where it was made, or record "
                "a new one.",
                path, cause);
    return false;
}

bool untrusted_fail_in_sqlite(GError **error, const char *path, sqlite3 *db)
{
    switch (sqlite3_errcode(db)) {
    case SQLITE_BUSY:
        return fail_unreadable(error, path, "another program keeps it locked");
    case SQLITE_CANTOPEN:
    case SQLITE_IOERR:
    case SQLITE_NOMEM:
    case SQLITE_READONLY:
        return fail_unreadable(error, path, store_failure_cause(db));
    default:
        return untrusted_fail_damaged(error, path, sqlite3_errmsg(db));
    }
}

/* Judges the header before SQLite sees the file, so that another program's database is left alone.
 */
static bool check_header(const char *path, const char *journal, int fd, int64_t *size,
                         GError **error)
{
    Header header = {0};
    ssize_t length = pread(fd, &header, sizeof header, 0);
    if (length < 0)
        return fail_unreadable(error, path, g_strerror(errno));
    if (length == 0)
        return fail_foreign(error, path, "the file is empty");
    if (memcmp(header.magic, "SQLite format 3", sizeof header.magic) != 0)
        return fail_other_kind(error, path, header.magic);
    if (length < (ssize_t)sizeof header)
        return untrusted_fail_damaged(error, path, "it is cut short");
    uint32_t version = GUINT32_FROM_BE(header.user_version);
    if (GUINT32_FROM_BE(header.application_id) != STORE_APPLICATION_ID || version == 0)
        return fail_foreign(error, path, "it is another program's SQLite database");
    if (version > STORE_VERSION) {
        g_set_error(error, STORE_ERROR, STORE_ERROR_TOO_NEW,
                    "%s: it comes from a newer Dwell: its format is version %u, and this Dwell "
                    "reads up to version %d.\nUpdate Dwell to read it.",
                    path, version, STORE_VERSION);
        return false;
    }
    if (header.read_format == FORMAT_WITH_LOG)
        return fail_unreadable(error, path,
                               "it was switched to SQLite's write-ahead log.\nSwitch it back with "
                               "the statement PRAGMA journal_mode = DELETE");
    /* In the middle of a commit, the header may count pages that are not written yet. */
    bool at_rest = access(journal, F_OK) != 0;
    *size = lseek(fd, 0, SEEK_END);
    int64_t promised = (int64_t)GUINT32_FROM_BE(header.pages) * GUINT16_FROM_BE(header.page_size);
    return !at_rest || *size >= promised || untrusted_fail_damaged(error, path, "it is cut short");
}

static bool check_file(const char *path, const char *journal, int64_t *size, GError **error)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return fail_foreign(
            error, path, S_ISDIR(status.st_mode) ? "it is a folder" : "it is not a regular file");
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_unreadable(error, path, g_strerror(errno));
    bool good = check_header(path, journal, fd, size, error);
    close(fd);
    return good;
}

static bool begin_reading(const char *path, bool may_write, sqlite3 **db)
{
    if (confined_open(path, may_write, db) != SQLITE_OK)
        return false;
    sqlite3_db_config(*db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(*db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(*db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(*db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_drop_modules(*db, NULL);
    sqlite3_limit(*db, SQLITE_LIMIT_LENGTH, LONGEST_VALUE);
    sqlite3_busy_timeout(*db, PATIENCE_MS);
    return sqlite3_exec(*db,
                        "PRAGMA query_only = ON; PRAGMA cell_size_check = ON;"
                        "BEGIN; SELECT 1 FROM sqlite_schema LIMIT 1",
                        NULL, NULL, NULL) == SQLITE_OK;
}

/* For root, in a place that another user could swap. */
static void roll_back(const char *path)
{
    g_autoptr(PinnedFolder) folder = pinned_folder_of(path);
    g_autofree char *place = folder ? pinned_folder_path(folder, path) : NULL;
    sqlite3 *db = NULL;
    if (place)
        begin_reading(place, true, &db);
    sqlite3_close(db);
}

static bool copy_file(const char *from, const char *to, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(from, false, error);
    return file && g_file_set_contents_full(to, g_mapped_file_get_contents(file),
                                            (gssize)g_mapped_file_get_length(file),
                                            G_FILE_SET_CONTENTS_NONE, 0600, error);
}

static bool begin_reading_copy(const char *path, const char *journal, sqlite3 **db, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autofree char *folder = guarded_make_tmp("dwell-XXXXXX");
    if (!folder)
        return fail_unreadable(error, path, "no copy of it can be made in TMPDIR");
    g_autofree char *copy = g_build_filename(folder, "result", NULL);
    g_autofree char *journal_copy = g_strconcat(copy, STORE_JOURNAL_SUFFIX, NULL);
    bool good = copy_file(path, copy, &failure) && copy_file(journal, journal_copy, &failure)
                    ? begin_reading(copy, true, db) || untrusted_fail_in_sqlite(error, path, *db)
                    : fail_unreadable(error, path, failure->message);
    g_unlink(copy);
    g_unlink(journal_copy);
    g_rmdir(folder);
    return good;
}

/* With views, triggers and virtual tables off, a computed column is the last way to hide code. */
static bool check_schema(const char *path, sqlite3 *db, GError **error)
{
    g_autoptr(sqlite3_stmt) computed = NULL;
    sqlite3_prepare_v2(db,
                       "SELECT 1 FROM sqlite_schema AS s, pragma_table_xinfo(s.name) AS c"
                       " WHERE s.type <> 'view' AND c.hidden",
                       -1, &computed, NULL);
    int status = computed ? sqlite3_step(computed) : SQLITE_ERROR;
    if (status == SQLITE_ROW)
        return untrusted_fail_damaged(error, path, "a table has a computed column");
    return status == SQLITE_DONE || untrusted_fail_in_sqlite(error, path, db);
}

static bool is_stopped_by_journal(sqlite3 *db, const char *journal)
{
    struct stat status;
    return sqlite3_errcode(db) != SQLITE_BUSY && lstat(journal, &status) == 0 &&
           S_ISREG(status.st_mode);
}

sqlite3 *untrusted_open(const char *path, int64_t *file_size, GError **error)
{
    g_autofree char *real = realpath(path, NULL);
    if (!real) {
        fail_unreadable(error, path, g_strerror(errno));
        return NULL;
    }
    g_autofree char *journal = g_strconcat(real, STORE_JOURNAL_SUFFIX, NULL);
    if (!check_file(path, journal, file_size, error))
        return NULL;

    sqlite3 *db = NULL;
    /* Write access, which SQLite does without if it must, serves only to roll a journal back. */
    bool may_roll_back = confined_sees_all_locks(real);
    bool may_write = may_roll_back && !guarded_is_exposed(real);
    bool good = begin_reading(real, may_write, &db);
    if (!good && may_roll_back && !may_write && is_stopped_by_journal(db, journal)) {
        g_clear_pointer(&db, sqlite3_close);
        roll_back(real);
        good = begin_reading(real, false, &db);
    }
    if (!good && is_stopped_by_journal(db, journal)) {
        g_clear_pointer(&db, sqlite3_close);
        good = begin_reading_copy(path, journal, &db, error);
    } else if (!good) {
        untrusted_fail_in_sqlite(error, path, db);
    }
    if (!good || !check_schema(path, db, error))
        g_clear_pointer(&db, sqlite3_close);
    return db;
}
