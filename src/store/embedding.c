#include "store/embedding.h"

#include "store/source_text.h"

/* The files with at least `least` of the weight that `times` gives by stack, and a module that was
 * built from each. */
#define HOT_FILES_SQL(times, least)                                                                \
    "WITH RECURSIVE " times ", hot AS (SELECT location, sum(ns) AS ns FROM times"                  \
    "                                  JOIN stacks ON stacks.id = stack GROUP BY location)"        \
    " SELECT files.id, files.path, modules.path FROM hot JOIN frames USING (location)"             \
    " JOIN files ON files.id = frames.file JOIN locations ON locations.id = location"              \
    " JOIN modules ON modules.id = locations.module WHERE files.text IS NULL GROUP BY files.id"    \
    " HAVING sum(ns) >= " least " ORDER BY sum(ns) DESC LIMIT 200"
#define A_THOUSANDTH "(SELECT sum(ns) FROM hot) / 1000"

static const char running_files_sql[] =
    HOT_FILES_SQL("times (stack, ns) AS (SELECT stack, cpu_ns FROM totals)", A_THOUSANDTH);

/* The program's own line may lie some calls outside the one that waits or unlocks. */
static const char waiting_files_sql[] = HOT_FILES_SQL(
    "times (stack, ns, calls) AS ("
    " SELECT stack, sum(wait_ns), 0 FROM wait_totals GROUP BY stack UNION ALL"
    " SELECT holder_stack, sum(wait_ns), 0 FROM wait_totals GROUP BY holder_stack UNION ALL"
    " SELECT parent, ns, calls + 1 FROM times JOIN stacks ON id = stack WHERE calls < 4)",
    A_THOUSANDTH);

/* A site weighs its greatest share of any measure. Containers put many calls above an allocator. */
static const char allocating_files_sql[] = HOT_FILES_SQL(
    "whole (n, bytes, peak, live) AS ("
    " SELECT max(total(allocations), 1.0), max(total(allocated_bytes), 1.0),"
    " max(total(peak_bytes), 1.0), max(total(live_bytes * (NOT is_runtime)), 1.0) FROM heap_sites),"
    " times (stack, ns, calls) AS ("
    " SELECT stack, sum(max(allocations / n, allocated_bytes / bytes, peak_bytes / peak,"
    " live_bytes * (NOT is_runtime) / live)), 0 FROM whole, heap_sites GROUP BY stack UNION ALL"
    " SELECT parent, ns, calls + 1 FROM times JOIN stacks ON id = stack WHERE calls < 8)",
    "0.001");

static void embed_files(Connection *connection, const char *hot_files_sql)
{
    if (connection->error)
        return;
    g_autoptr(sqlite3_stmt) hot = NULL;
    int status = sqlite3_prepare_v2(connection->db, hot_files_sql, -1, &hot, NULL);
    while (hot && !connection->error && (status = sqlite3_step(hot)) == SQLITE_ROW) {
        const char *path = (const char *)sqlite3_column_text(hot, 1);
        const char *module_path = (const char *)sqlite3_column_text(hot, 2);
        g_autoptr(GBytes) packed = source_text_pack(path);
        if (packed)
            PUT(connection, "UPDATE files SET newer_than_code = ?2, text = ?3 WHERE id = ?1",
                number(sqlite3_column_int64(hot, 0)),
                number(source_text_is_newer(path, module_path)), blob(packed));
    }
    if (status != SQLITE_DONE)
        connection_note_failure(connection);
}

void embedding_copy_sources(Connection *connection, const EmbeddingPlan *plan)
{
    embed_files(connection, running_files_sql);
    if (plan->has_waits)
        embed_files(connection, waiting_files_sql);
    if (plan->has_heap)
        embed_files(connection, allocating_files_sql);
}
