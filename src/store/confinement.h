/* Keeps SQLite to a result and its journal. Left to itself, it removes any file that a journal
 * names as its "super-journal", and makes two more for a header that asks for a write-ahead log. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>

/* Like sqlite3_open_v2. `path` is absolute, and is used as it is: its last part must be no link.
 * Where the file system has no locks, it does without. */
int confined_open(const char *path, bool may_write, sqlite3 **db);

/* If not, the journal of a writer that is at work may pass for that of a dead one. */
bool confined_sees_all_locks(const char *path);
