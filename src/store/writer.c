/* The writer is always inside a transaction: a commit ends one and begins the next. */
#include "store/writer.h"

#include <glib/gstdio.h>
#include <string.h>

#include "schema.h"
#include "store/format.h"
#include "store/placement.h"
#include "store/source_text.h"
#include "store/timeline.h"

/* The open block is rewritten at each commit until it is this long. Blocks that span several pages
 * waste little of them, and compress better than half a second of samples does. */
#define BLOCK_ENTRIES 8192
#define FINISH_PATIENCE_MS 30000

typedef enum {
    PUT_RUN,
    PUT_WARNING,
    PUT_PROCESS,
    PUT_THREAD,
    PUT_MODULE,
    ADD_FILE,
    PUT_SOURCE,
    ADD_FUNCTION,
    PUT_LOCATION,
    PUT_FRAME,
    DROP_FRAMES,
    ADD_STACK,
    ADD_TOTAL,
    PUT_BLOCK,
    STATEMENTS,
} Statement;

static const char *const statement_sql[STATEMENTS] = {
    [PUT_RUN] = "REPLACE INTO run VALUES (?, ?)",
    [PUT_WARNING] = "REPLACE INTO warnings VALUES (?, ?)",
    [PUT_PROCESS] = "REPLACE INTO processes VALUES (?, ?, ?, ?, ?, ?)",
    [PUT_THREAD] = "REPLACE INTO threads VALUES (?, ?, ?, ?, ?, ?)",
    [PUT_MODULE] = "REPLACE INTO modules VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
    [ADD_FILE] = "INSERT INTO files (id, path) VALUES (?, ?)",
    [PUT_SOURCE] = "UPDATE files SET newer_than_code = ?2, text = ?3 WHERE id = ?1",
    [ADD_FUNCTION] = "INSERT INTO functions VALUES (?, ?, ?, ?, ?, ?, ?)",
    [PUT_LOCATION] = "REPLACE INTO locations VALUES (?, ?, ?)",
    [PUT_FRAME] = "INSERT INTO frames VALUES (?, ?, ?, ?, ?)",
    [DROP_FRAMES] = "DELETE FROM frames WHERE location = ?",
    [ADD_STACK] = "INSERT INTO stacks VALUES (?, ?, ?)",
    [ADD_TOTAL] = ("INSERT INTO totals VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE"
                   " SET samples = samples + ?3, cpu_ns = cpu_ns + ?4"),
    [PUT_BLOCK] = "REPLACE INTO timeline VALUES (?, ?, ?, ?)",
};

/* The files with at least a thousandth of the time, and a module that was built from each. */
static const char hot_files_sql[] =
    "WITH hot AS (SELECT location, sum(cpu_ns) AS ns FROM totals"
    "             JOIN stacks ON stacks.id = stack GROUP BY location)"
    " SELECT files.id, files.path, modules.path FROM hot JOIN frames USING (location)"
    " JOIN files ON files.id = frames.file JOIN locations ON locations.id = location"
    " JOIN modules ON modules.id = locations.module WHERE files.text IS NULL GROUP BY files.id"
    " HAVING sum(ns) >= (SELECT sum(ns) FROM hot) / 1000 ORDER BY sum(ns) DESC LIMIT 200";

struct StoreWriter {
    char *path; /* as the user knows it; NULL until a numbered name is taken */
    char *program;
    char *draft; /* NULL once published */
    sqlite3 *db;
    sqlite3_stmt *statements[STATEMENTS];
    GError *error;
    GHashTable *file_ids;     /* path -> id */
    GHashTable *function_ids; /* identity -> id */
    GArray *block;            /* of StoreSample */
    int64_t block_id;
    bool block_changed;
};

/* One value for a statement. A zeroed one is NULL. */
typedef struct {
    bool is_number;
    int64_t number;
    const char *text;
    GBytes *blob;
} Value;

static Value number(int64_t value)
{
    return (Value){.is_number = true, .number = value};
}

static Value number_unless(int64_t value, int64_t none)
{
    return (Value){.is_number = value != none, .number = value};
}

static Value text(const char *value)
{
    return (Value){.text = value};
}

static Value blob(GBytes *value)
{
    return (Value){.blob = value};
}

static void note_failure(StoreWriter *writer)
{
    if (!writer->error)
        placement_set_error(&writer->error, writer->path, store_failure_cause(writer->db));
}

static void execute(StoreWriter *writer, const char *sql)
{
    if (!writer->error && sqlite3_exec(writer->db, sql, NULL, NULL, NULL) != SQLITE_OK)
        note_failure(writer);
}

static void bind_value(sqlite3_stmt *statement, int position, const Value *value)
{
    if (value->is_number)
        sqlite3_bind_int64(statement, position, value->number);
    else if (value->blob)
        sqlite3_bind_blob64(statement, position, g_bytes_get_data(value->blob, NULL),
                            g_bytes_get_size(value->blob), SQLITE_STATIC);
    else
        sqlite3_bind_text(statement, position, value->text, -1, SQLITE_STATIC);
}

static void put_row(StoreWriter *writer, Statement which, const Value *values, size_t count)
{
    if (writer->error)
        return;
    sqlite3_stmt **statement = &writer->statements[which];
    if (!*statement &&
        sqlite3_prepare_v2(writer->db, statement_sql[which], -1, statement, NULL) != SQLITE_OK) {
        note_failure(writer);
        return;
    }
    for (size_t i = 0; i < count; i++)
        bind_value(*statement, (int)i + 1, &values[i]);
    if (sqlite3_step(*statement) != SQLITE_DONE)
        note_failure(writer);
    sqlite3_reset(*statement);
}

#define PUT(writer, which, ...)                                                                    \
    put_row(writer, which, (Value[]){__VA_ARGS__}, sizeof((Value[]){__VA_ARGS__}) / sizeof(Value))

static void open_database(StoreWriter *writer, const char *path)
{
    g_autofree char *absolute = store_absolute_path(path);
    if (sqlite3_open_v2(absolute, &writer->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL))
        note_failure(writer);
    execute(writer, "PRAGMA page_size = 4096; PRAGMA synchronous = OFF; PRAGMA secure_delete = OFF;"
                    "PRAGMA temp_store = MEMORY; BEGIN IMMEDIATE");
}

static void close_database(StoreWriter *writer)
{
    for (int i = 0; i < STATEMENTS; i++)
        g_clear_pointer(&writer->statements[i], sqlite3_finalize);
    g_clear_pointer(&writer->db, sqlite3_close);
}

static bool check(const StoreWriter *writer, GError **error)
{
    if (writer->error)
        g_propagate_error(error, g_error_copy(writer->error));
    return !writer->error;
}

StoreWriter *store_writer_new(const char *path, const char *program, GError **error)
{
    char *draft = placement_create_draft(path, error);
    if (!draft)
        return NULL;
    g_autoptr(StoreWriter) writer = g_new(StoreWriter, 1);
    *writer = (StoreWriter){
        .path = g_strdup(path),
        .program = g_strdup(program ? program : ""),
        .draft = draft,
        .file_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .function_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .block = g_array_new(false, false, sizeof(StoreSample)),
        .block_id = 1,
    };
    open_database(writer, draft);
    g_autofree char *identity =
        g_strdup_printf("PRAGMA application_id = %d; PRAGMA user_version = %d",
                        STORE_APPLICATION_ID, STORE_VERSION);
    execute(writer, identity);
    execute(writer, STORE_SCHEMA);
    PUT(writer, PUT_RUN, text("dwell_version"), text(DWELL_VERSION));
    return store_writer_commit(writer, error) ? g_steal_pointer(&writer) : NULL;
}

bool store_writer_publish(StoreWriter *writer, GError **error)
{
    if (!store_writer_finish(writer, error))
        return false;
    if (!writer->draft)
        return true;
    /* SQLite names the journal after the path that it opened, so it must open the new one. */
    close_database(writer);
    char *path = placement_publish(writer->draft, writer->path, writer->program, &writer->error);
    if (path) {
        g_clear_pointer(&writer->draft, g_free);
        g_free(writer->path);
        writer->path = path;
        open_database(writer, path);
    }
    return check(writer, error);
}

const char *store_writer_path(const StoreWriter *writer)
{
    return writer->path;
}

void store_writer_free(StoreWriter *writer)
{
    if (!writer)
        return;
    close_database(writer);
    if (writer->draft) {
        g_autofree char *journal = g_strconcat(writer->draft, STORE_JOURNAL_SUFFIX, NULL);
        g_unlink(writer->draft);
        g_unlink(journal);
    }
    g_free(writer->path);
    g_free(writer->program);
    g_free(writer->draft);
    g_clear_error(&writer->error);
    g_hash_table_unref(writer->file_ids);
    g_hash_table_unref(writer->function_ids);
    g_array_unref(writer->block);
    g_free(writer);
}

void store_writer_put_run(StoreWriter *writer, const StoreRun *run)
{
    for (const StoreRunField *field = store_run_fields; field->key; field++) {
        Value value = field->is_text ? text(G_STRUCT_MEMBER(const char *, run, field->offset))
                                     : number_unless(G_STRUCT_MEMBER(int64_t, run, field->offset),
                                                     STORE_UNKNOWN);
        PUT(writer, PUT_RUN, text(field->key), value);
    }
}

void store_writer_put_warning(StoreWriter *writer, const char *topic, const char *message)
{
    PUT(writer, PUT_WARNING, text(topic), text(message));
}

void store_writer_put_process(StoreWriter *writer, const StoreProcess *process)
{
    PUT(writer, PUT_PROCESS, number(process->id), number_unless(process->parent_id, 0),
        number(process->pid), text(process->name), number(process->start_ns),
        number_unless(process->end_ns, STORE_UNKNOWN));
}

void store_writer_put_thread(StoreWriter *writer, const StoreThread *thread)
{
    PUT(writer, PUT_THREAD, number(thread->id), number(thread->process_id), number(thread->tid),
        text(thread->name), number(thread->start_ns), number_unless(thread->end_ns, STORE_UNKNOWN));
}

void store_writer_put_module(StoreWriter *writer, const StoreModule *module)
{
    PUT(writer, PUT_MODULE, number(module->id), text(module->name), text(module->path),
        text(module->build_id), text(module->names), text(module->debug_path),
        text(module->problem), text(module->remedy));
}

/* Finds the id of `key`, or gives it the next one and returns true. */
static bool intern(GHashTable *ids, const char *key, uint32_t *id)
{
    *id = GPOINTER_TO_UINT(g_hash_table_lookup(ids, key));
    if (*id)
        return false;
    *id = g_hash_table_size(ids) + 1;
    return g_hash_table_insert(ids, g_strdup(key), GUINT_TO_POINTER(*id));
}

static uint32_t file_id(StoreWriter *writer, const char *path)
{
    uint32_t id = 0;
    if (path && intern(writer->file_ids, path, &id))
        PUT(writer, ADD_FILE, number(id), text(path));
    return id;
}

static uint32_t function_id(StoreWriter *writer, uint32_t module_id, const StoreFrame *frame)
{
    uint32_t id, file = file_id(writer, frame->function_file);
    const char *signature = g_strcmp0(frame->signature, frame->function) ? frame->signature : NULL;
    g_autofree char *identity = g_strdup_printf(
        "%u %u %u %d %zu %s%s", module_id, file, frame->function_line, frame->unnamed,
        strlen(frame->function), frame->function, signature ? signature : "");
    if (intern(writer->function_ids, identity, &id))
        PUT(writer, ADD_FUNCTION, number(id), number(module_id), text(frame->function),
            text(signature), number_unless(file, 0), number_unless(frame->function_line, 0),
            number(frame->unnamed));
    return id;
}

void store_writer_put_location(StoreWriter *writer, uint32_t id, uint32_t module_id,
                               uint64_t address, const StoreFrame *frames, size_t count)
{
    PUT(writer, PUT_LOCATION, number(id), number(module_id), number((int64_t)address));
    PUT(writer, DROP_FRAMES, number(id));
    for (size_t depth = 0; depth < count; depth++) {
        uint32_t function = function_id(writer, module_id, &frames[depth]);
        uint32_t file = file_id(writer, frames[depth].file);
        PUT(writer, PUT_FRAME, number(id), number((int64_t)depth), number(function),
            number_unless(file, 0), number_unless(frames[depth].line, 0));
    }
}

void store_writer_add_stack(StoreWriter *writer, uint32_t id, uint32_t parent_id,
                            uint32_t location_id)
{
    PUT(writer, ADD_STACK, number(id), number_unless(parent_id, 0), number(location_id));
}

static void write_block(StoreWriter *writer)
{
    if (!writer->block_changed)
        return;
    int64_t first_ns = INT64_MAX, last_ns = 0;
    for (unsigned i = 0; i < writer->block->len; i++) {
        int64_t time_ns = g_array_index(writer->block, StoreSample, i).time_ns;
        first_ns = MIN(first_ns, time_ns);
        last_ns = MAX(last_ns, time_ns);
    }
    g_autoptr(GBytes) entries = timeline_encode(writer->block);
    PUT(writer, PUT_BLOCK, number(writer->block_id), number(first_ns), number(last_ns),
        blob(entries));
    writer->block_changed = false;
}

static void add_to_timeline(StoreWriter *writer, StoreSample sample)
{
    sample.time_ns -= sample.time_ns % TIMELINE_TICK_NS;
    g_array_append_val(writer->block, sample);
    writer->block_changed = true;
    if (writer->block->len == BLOCK_ENTRIES) {
        write_block(writer);
        g_array_set_size(writer->block, 0);
        writer->block_id++;
    }
}

static int by_stack_and_thread(const void *left, const void *right)
{
    const StoreSample *a = left, *b = right;
    if (a->stack_id != b->stack_id)
        return a->stack_id < b->stack_id ? -1 : 1;
    return (a->thread_id > b->thread_id) - (a->thread_id < b->thread_id);
}

/* In the table's own order: one update for each row, and new rows fill their pages. */
static void add_to_totals(StoreWriter *writer, StoreSample *samples, size_t count)
{
    qsort(samples, count, sizeof *samples, by_stack_and_thread);
    for (size_t next = 0; next < count;) {
        const StoreSample *first = &samples[next];
        int64_t taken = 0, cpu_ns = 0;
        for (; next < count && by_stack_and_thread(first, &samples[next]) == 0; next++) {
            taken += samples[next].is_sample;
            cpu_ns += samples[next].cpu_ns;
        }
        PUT(writer, ADD_TOTAL, number(first->stack_id), number(first->thread_id), number(taken),
            number(cpu_ns));
    }
}

void store_writer_add_samples(StoreWriter *writer, const StoreSample *samples, size_t count)
{
    if (writer->error || count == 0)
        return;
    g_autofree StoreSample *copy = g_memdup2(samples, count * sizeof *samples);
    for (size_t i = 0; i < count; i++) {
        copy[i].time_ns = MAX(copy[i].time_ns, 0);
        copy[i].cpu_ns = MAX(copy[i].cpu_ns, 0);
        add_to_timeline(writer, copy[i]);
    }
    add_to_totals(writer, copy, count);
}

void store_writer_embed_sources(StoreWriter *writer)
{
    if (writer->error)
        return;
    g_autoptr(sqlite3_stmt) hot = NULL;
    int status = sqlite3_prepare_v2(writer->db, hot_files_sql, -1, &hot, NULL);
    while (hot && !writer->error && (status = sqlite3_step(hot)) == SQLITE_ROW) {
        const char *path = (const char *)sqlite3_column_text(hot, 1);
        const char *module_path = (const char *)sqlite3_column_text(hot, 2);
        g_autoptr(GBytes) packed = source_text_pack(path);
        if (packed)
            PUT(writer, PUT_SOURCE, number(sqlite3_column_int64(hot, 0)),
                number(source_text_is_newer(path, module_path)), blob(packed));
    }
    if (status != SQLITE_DONE)
        note_failure(writer);
}

static bool commit(StoreWriter *writer, int patience_ms, GError **error)
{
    write_block(writer);
    if (!writer->error) {
        sqlite3_busy_timeout(writer->db, patience_ms);
        int status = sqlite3_exec(writer->db, "COMMIT; BEGIN IMMEDIATE", NULL, NULL, NULL);
        bool postponed =
            status == SQLITE_BUSY && patience_ms == 0 && !sqlite3_get_autocommit(writer->db);
        if (status != SQLITE_OK && !postponed)
            note_failure(writer);
        sqlite3_busy_timeout(writer->db, 0);
        /* The page cache would otherwise grow with the timeline, which is never read again. */
        sqlite3_db_release_memory(writer->db);
    }
    if (writer->error) /* Rolls back, and lets readers at what was committed. */
        close_database(writer);
    return check(writer, error);
}

bool store_writer_commit(StoreWriter *writer, GError **error)
{
    return commit(writer, 0, error);
}

bool store_writer_finish(StoreWriter *writer, GError **error)
{
    return commit(writer, FINISH_PATIENCE_MS, error);
}
