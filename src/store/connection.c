#include "store/connection.h"

#include "store/confinement.h"
#include "store/placement.h"

void connection_note_failure(Connection *connection)
{
    if (!connection->error)
        placement_set_error(&connection->error, connection->path,
                            store_failure_cause(connection->db));
}

void connection_execute(Connection *connection, const char *sql)
{
    if (!connection->error && sqlite3_exec(connection->db, sql, NULL, NULL, NULL) != SQLITE_OK)
        connection_note_failure(connection);
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

void connection_open(Connection *connection, const char *file)
{
    g_autofree char *absolute = store_absolute_path(file);
    connection->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);
    if (confined_open(absolute, true, &connection->db) != SQLITE_OK)
        connection_note_failure(connection);
    connection_execute(
        connection, "PRAGMA page_size = 4096; PRAGMA synchronous = OFF; PRAGMA secure_delete = OFF;"
                    "PRAGMA temp_store = MEMORY; BEGIN IMMEDIATE");
}

void connection_close(Connection *connection)
{
    g_clear_pointer(&connection->statements, g_hash_table_unref);
    g_clear_pointer(&connection->db, sqlite3_close);
}

static void bind_value(sqlite3_stmt *statement, int position, const Value *value)
{
    if (value->is_number)
        sqlite3_bind_int64(statement, position, value->number);
    else if (value->is_real)
        sqlite3_bind_double(statement, position, value->real);
    else if (value->blob)
        sqlite3_bind_blob64(statement, position, g_bytes_get_data(value->blob, NULL),
                            g_bytes_get_size(value->blob), SQLITE_STATIC);
    else
        sqlite3_bind_text(statement, position, value->text, -1, SQLITE_STATIC);
}

static sqlite3_stmt *prepare(Connection *connection, const char *sql)
{
    sqlite3_stmt *statement = g_hash_table_lookup(connection->statements, sql);
    if (statement)
        return statement;
    if (sqlite3_prepare_v2(connection->db, sql, -1, &statement, NULL) == SQLITE_OK)
        g_hash_table_insert(connection->statements, (void *)sql, statement);
    else
        connection_note_failure(connection);
    return statement;
}

void connection_put(Connection *connection, const char *sql, const Value *values, size_t count)
{
    sqlite3_stmt *statement = connection->error ? NULL : prepare(connection, sql);
    if (!statement)
        return;
    for (size_t i = 0; i < count; i++)
        bind_value(statement, (int)i + 1, &values[i]);
    if (sqlite3_step(statement) != SQLITE_DONE)
        connection_note_failure(connection);
    sqlite3_reset(statement);
}
