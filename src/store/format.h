/* What the writer and the reader agree on, beyond schema.sql. */
#pragma once

#include <glib.h>
#include <sqlite3.h>

#include "store/rows.h"

#define STORE_APPLICATION_ID 0x44574c4c /* "DWLL" */
#define STORE_VERSION 1
#define STORE_LARGEST_AMOUNT (INT64_C(1) << 60) /* 36 years; a few of these still add up safely */
#define STORE_SUFFIX ".dwell"
#define STORE_JOURNAL_SUFFIX "-journal"

/* Numbers come from the program, and one wild value must not make the result unreadable. */
static inline int64_t store_tame(int64_t amount)
{
    return CLAMP(amount, 0, STORE_LARGEST_AMOUNT >> 8);
}

/* A message is a sentence that names the file and the cause; a second line gives the way out. */
#define STORE_ERROR (store_error_quark())
GQuark store_error_quark(void);

typedef enum {
    STORE_ERROR_CANNOT_WRITE,
    STORE_ERROR_CANNOT_READ,
    STORE_ERROR_NOT_A_RESULT,
    STORE_ERROR_DAMAGED,
    STORE_ERROR_TOO_NEW,
} StoreError;

/* A key of the `run` table, and its field in a StoreRun. */
typedef struct {
    const char *key;
    size_t offset;
    bool is_text;
} StoreRunField;

/* Ends with a NULL key. */
extern const StoreRunField store_run_fields[];

/* `path` in a form that SQLite cannot take for a URI or for ":memory:". */
char *store_absolute_path(const char *path);

/* Why the last call on `db` failed, in the system's words where it was the system's doing. */
const char *store_failure_cause(sqlite3 *db);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)
