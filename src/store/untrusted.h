/* Opens a file that claims to be a result, and may come from anyone. */
#pragma once

#include "store/format.h"

/* A read-only connection inside a transaction, on which the file's schema can run nothing.
 * What a killed writer left half done is undone first, in a copy if the file cannot be changed. */
sqlite3 *untrusted_open(const char *path, int64_t *file_size, GError **error);

/* These set `error` and return false. */
bool untrusted_fail_damaged(GError **error, const char *path, const char *cause);
bool untrusted_fail_in_sqlite(GError **error, const char *path, sqlite3 *db);
