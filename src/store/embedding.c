#include "store/embedding.h"

#include <string.h>
#include <unistd.h>

#include "files/rooted.h"
#include "store/compress.h"
#include "store/source_options.h"
#include "store/source_text.h"

/* The files with at least `least` of the weight that `times` gives by stack, and a module that was
 * built from each. A weight counts for each of its frames, which would overflow sum(). */
#define HOT_FILES_SQL(times, least)                                                                \
    "WITH RECURSIVE " times ", hot (file, location, ns) AS ("                                      \
    " SELECT file, location, total(ns) FROM times CROSS JOIN stacks ON stacks.id = stack"          \
    " CROSS JOIN frames USING (location) WHERE file NOT NULL GROUP BY file)"                       \
    " SELECT files.id, files.path, modules.path FROM hot JOIN files ON files.id = file"            \
    " JOIN locations ON locations.id = location JOIN modules ON modules.id = locations.module"     \
    " WHERE files.text IS NULL AND ns >= " least " ORDER BY ns DESC LIMIT 200"
#define A_THOUSANDTH "(SELECT total(ns) FROM times WHERE stack > 0) / 1000"

static const char running_files_sql[] =
    HOT_FILES_SQL("times (stack, ns) AS (SELECT stack, cpu_ns FROM totals)", A_THOUSANDTH);

/* The program's own line may lie some calls outside the one that waits or unlocks. */
static const char waiting_files_sql[] = HOT_FILES_SQL(
    "times (stack, ns, calls) AS ("
    " SELECT stack, sum(wait_ns), 0 FROM wait_totals GROUP BY stack UNION ALL"
    " SELECT holder_stack, sum(wait_ns), 0 FROM wait_totals GROUP BY holder_stack UNION ALL"
    " SELECT parent, ns, calls + 1 FROM times JOIN stacks ON id = stack WHERE calls < 4)",
    A_THOUSANDTH);

/* Callers are merged at each step, which recursion cannot do: a heap has very many sites. */
#define EIGHT_STEPS(X) X(0, 1) X(1, 2) X(2, 3) X(3, 4) X(4, 5) X(5, 6) X(6, 7) X(7, 8)
#define STEP_OUT(from, to)                                                                         \
    " out" #to " (stack, ns) AS ("                                                                 \
    " SELECT parent, total(ns) FROM out" #from " JOIN stacks ON id = stack GROUP BY parent),"
#define ADD_STEP(from, to) " UNION ALL SELECT * FROM out" #to
#define TIMES_WITH_CALLERS                                                                         \
    EIGHT_STEPS(STEP_OUT) " times AS (SELECT * FROM out0" EIGHT_STEPS(ADD_STEP) ")"

/* A site weighs its greatest share of any measure. Containers put many calls above an allocator. */
static const char allocating_files_sql[] = HOT_FILES_SQL(
    "whole (n, bytes, peak, live) AS ("
    " SELECT max(total(allocations), 1.0), max(total(allocated_bytes), 1.0),"
    " max(total(peak_bytes), 1.0), max(total(live_bytes * (NOT is_runtime)), 1.0) FROM heap_sites),"
    " out0 (stack, ns) AS ("
    " SELECT stack, sum(max(allocations / n, allocated_bytes / bytes, peak_bytes / peak,"
    " live_bytes * (NOT is_runtime) / live)) FROM whole, heap_sites GROUP BY "
    "stack)," TIMES_WITH_CALLERS,
    "0.001");

/* Each counter weighs the same. Page faults land in memset, so its callers count too. */
static const char counting_files_sql[] = HOT_FILES_SQL(
    "whole (counter, events) AS ("
    " SELECT counter, max(total(count), 1.0) FROM counter_totals GROUP BY counter),"
    " times (stack, ns, calls) AS ("
    " SELECT stack, sum(count / events), 0 FROM counter_totals JOIN whole USING (counter)"
    " GROUP BY stack UNION ALL"
    " SELECT parent, ns, calls + 1 FROM times JOIN stacks ON id = stack WHERE calls < 2)",
    "0.001");

typedef struct {
    Connection *connection;
    const SourcePlaces *places;
    int64_t started_s;
} Embedding;

void embedding_put_source(Connection *connection, int64_t file_id, const char *source,
                          bool newer_than_code)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new_take((guint8 *)g_strdup(source), strlen(source));
    g_autoptr(GBytes) packed = store_compress(&bytes, 1);
    PUT(connection, "UPDATE files SET newer_than_code = ?2, text = ?3 WHERE id = ?1",
        number(file_id), number(newer_than_code), blob(packed));
}

static void embed_text(const Embedding *embedding, int64_t id, const char *path,
                       const char *module_path)
{
    g_autofree char *source = source_text_read(path);
    if (source)
        embedding_put_source(embedding->connection, id, source,
                             source_text_is_newer(path, module_path, embedding->started_s));
}

static bool embed_under_root(const Embedding *embedding, int64_t id, const char *root,
                             const char *path, const char *module_path)
{
    int fd = g_path_is_absolute(path) ? rooted_open(root, path, 0) : -1;
    if (fd < 0)
        return false;
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    embed_text(embedding, id, link, module_path);
    close(fd);
    return true;
}

/* A container's program may have been built outside, but its scripts are surely inside. */
static void embed_file(const Embedding *embedding, int64_t id, const char *path,
                       const char *module_path)
{
    const char *root = g_hash_table_lookup(embedding->places->roots, module_path ?: path);
    g_autofree char *module = module_path ? g_strconcat(root ?: "", module_path, NULL) : NULL;
    g_autofree char *moved_to = source_options_locate(embedding->places->maps, path);
    if (moved_to || !root || (!embed_under_root(embedding, id, root, path, module) && module))
        embed_text(embedding, id, moved_to ?: path, module);
}

/* Does nothing in a result that lacks `table`. */
static void embed_files(const Embedding *embedding, const char *table, const char *files_sql)
{
    Connection *connection = embedding->connection;
    if (connection->error || sqlite3_table_column_metadata(connection->db, NULL, table, NULL, NULL,
                                                           NULL, NULL, NULL, NULL) != SQLITE_OK)
        return;
    g_autoptr(sqlite3_stmt) hot = NULL;
    int status = sqlite3_prepare_v2(connection->db, files_sql, -1, &hot, NULL);
    while (hot && !connection->error && (status = sqlite3_step(hot)) == SQLITE_ROW)
        embed_file(embedding, sqlite3_column_int64(hot, 0),
                   (const char *)sqlite3_column_text(hot, 1),
                   (const char *)sqlite3_column_text(hot, 2));
    if (status != SQLITE_DONE)
        connection_note_failure(connection);
}

static int64_t read_start(Connection *connection)
{
    g_autoptr(sqlite3_stmt) row = NULL;
    sqlite3_prepare_v2(connection->db,
                       "SELECT CAST(strftime('%s', value) AS INTEGER) FROM run WHERE key = "
                       "'started_at' AND value NOT NULL",
                       -1, &row, NULL);
    return sqlite3_step(row) == SQLITE_ROW ? sqlite3_column_int64(row, 0) : INT64_MAX;
}

void embedding_copy_sources(Connection *connection, const SourcePlaces *places)
{
    if (connection->error)
        return;
    Embedding embedding = {connection, places, read_start(connection)};
    embed_files(&embedding, "totals", running_files_sql);
    embed_files(&embedding, "wait_totals", waiting_files_sql);
    embed_files(&embedding, "heap_sites", allocating_files_sql);
    embed_files(&embedding, "counter_totals", counting_files_sql);
}

void embedding_copy_source(Connection *connection, const SourcePlaces *places, uint32_t file_id,
                           uint32_t module_id)
{
    g_autofree char *sql =
        g_strdup_printf("SELECT files.id, files.path, modules.path FROM files, modules"
                        " WHERE files.id = %u AND modules.id = %u AND files.text IS NULL",
                        file_id, module_id);
    embed_files(&(Embedding){connection, places, read_start(connection)}, "files", sql);
}
