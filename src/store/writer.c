/* The writer is always inside a transaction: a commit ends one and begins the next. */
#include "store/writer.h"

#include <glib/gstdio.h>
#include <string.h>

#include "schema.h"
#include "store/activity_writer.h"
#include "store/corrections.h"
#include "store/embedding.h"
#include "store/optional_tables.h"
#include "store/placement.h"
#include "store/timeline.h"

/* The open block is rewritten at each commit until it is this long. Blocks that span several pages
 * waste little of them, and compress better than half a second of samples does. */
#define BLOCK_ENTRIES 8192
#define FINISH_PATIENCE_MS 30000

struct StoreWriter {
    Connection connection;
    ActivityWriter *activity;
    bool has_tables[OPTIONAL_KINDS];
    char *program;
    bool is_named_by_run;
    SourcePlaces sources;
    PinnedFolder *folder;
    char *draft;              /* NULL once published */
    GHashTable *file_ids;     /* path -> id */
    GHashTable *function_ids; /* identity -> id */
    GArray *block;            /* of StoreSample */
    int64_t block_id;         /* 0 until it is first written */
    int64_t last_block_id;
    bool block_changed;
};

static bool check(const StoreWriter *writer, GError **error)
{
    if (writer->connection.error)
        g_propagate_error(error, g_error_copy(writer->connection.error));
    return !writer->connection.error;
}

StoreWriter *store_writer_new(const char *path, const char *program, GError **error)
{
    PinnedFolder *folder = NULL;
    char *draft = placement_create_draft(path, &folder, error);
    if (!draft)
        return NULL;
    g_autoptr(StoreWriter) writer = g_new(StoreWriter, 1);
    *writer = (StoreWriter){
        .connection.path = g_strdup(path),
        .activity = activity_writer_new(&writer->connection),
        .program = g_strdup(program ? program : ""),
        .is_named_by_run = !program,
        .sources.roots = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .folder = folder,
        .draft = draft,
        .file_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .function_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .block = g_array_new(false, false, sizeof(StoreSample)),
    };
    connection_open(&writer->connection, draft);
    g_autofree char *identity =
        g_strdup_printf("PRAGMA application_id = %d; PRAGMA user_version = %d",
                        STORE_APPLICATION_ID, STORE_VERSION);
    connection_execute(&writer->connection, identity);
    connection_execute(&writer->connection, STORE_SCHEMA);
    PUT(&writer->connection, "REPLACE INTO run VALUES (?, ?)", text("dwell_version"),
        text(DWELL_VERSION));
    return store_writer_commit(writer, error) ? g_steal_pointer(&writer) : NULL;
}

bool store_writer_publish(StoreWriter *writer, GError **error)
{
    if (!store_writer_finish(writer, error))
        return false;
    if (!writer->draft)
        return true;
    /* SQLite names the journal after the path that it opened, so it must open the new one. */
    connection_close(&writer->connection);
    char *path = placement_publish(writer->folder, writer->draft, writer->connection.path,
                                   writer->program, &writer->connection.error);
    if (path) {
        g_clear_pointer(&writer->draft, g_free);
        g_free(writer->connection.path);
        writer->connection.path = path;
        g_autofree char *place = pinned_folder_path(writer->folder, path);
        connection_open(&writer->connection, place);
    }
    return check(writer, error);
}

const char *store_writer_path(const StoreWriter *writer)
{
    return writer->connection.path;
}

const char *store_writer_draft(const StoreWriter *writer)
{
    return writer->draft;
}

void store_writer_free(StoreWriter *writer)
{
    if (!writer)
        return;
    connection_close(&writer->connection);
    if (writer->draft) {
        g_autofree char *journal = g_strconcat(writer->draft, STORE_JOURNAL_SUFFIX, NULL);
        g_unlink(writer->draft);
        g_unlink(journal);
    }
    g_free(writer->connection.path);
    g_free(writer->program);
    g_free(writer->draft);
    pinned_folder_free(writer->folder);
    g_clear_error(&writer->connection.error);
    activity_writer_free(writer->activity);
    g_hash_table_unref(writer->sources.roots);
    g_hash_table_unref(writer->file_ids);
    g_hash_table_unref(writer->function_ids);
    g_array_unref(writer->block);
    g_free(writer);
}

void store_writer_put_run(StoreWriter *writer, const StoreRun *run)
{
    if (writer->is_named_by_run && run->program) {
        g_free(writer->program);
        writer->program = g_strdup(run->program);
    }
    for (const StoreRunField *field = store_run_fields; field->key; field++) {
        Value value = field->is_text ? text(G_STRUCT_MEMBER(const char *, run, field->offset))
                                     : number_unless(G_STRUCT_MEMBER(int64_t, run, field->offset),
                                                     STORE_UNKNOWN);
        PUT(&writer->connection, "REPLACE INTO run VALUES (?, ?)", text(field->key), value);
    }
}

void store_writer_put_warning(StoreWriter *writer, const char *topic, const char *message)
{
    PUT(&writer->connection, "REPLACE INTO warnings VALUES (?, ?)", text(topic), text(message));
}

void store_writer_put_process(StoreWriter *writer, const StoreProcess *process)
{
    PUT(&writer->connection, "REPLACE INTO processes VALUES (?, ?, ?, ?, ?, ?)",
        number(process->id), number_unless(process->parent_id, 0), number(process->pid),
        text(process->name), amount(process->start_ns),
        number_unless(process->end_ns, STORE_UNKNOWN));
    if (process->node_id)
        PUT(store_writer_tables(writer, OPTIONAL_MERGED),
            "REPLACE INTO process_nodes VALUES (?, ?)", number(process->id),
            number(process->node_id));
}

void store_writer_put_thread(StoreWriter *writer, const StoreThread *thread)
{
    PUT(&writer->connection, "REPLACE INTO threads VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        number(thread->id), number(thread->process_id), number(thread->tid), text(thread->name),
        amount(thread->start_ns), number_unless(thread->end_ns, STORE_UNKNOWN),
        number_unless(thread->creator_id, 0), number_unless(thread->ready_ns, STORE_UNKNOWN),
        number_unless(thread->blocked_ns, STORE_UNKNOWN),
        number_unless(thread->state, STORE_STATE_UNKNOWN),
        thread->state == STORE_STATE_UNKNOWN ? (Value){0} : number(thread->state_since_ns));
}

void store_writer_put_module(StoreWriter *writer, const StoreModule *module)
{
    PUT(&writer->connection, "REPLACE INTO modules VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        number(module->id), text(module->name), text(module->path), text(module->build_id),
        text(module->names), text(module->debug_path), text(module->problem), text(module->remedy));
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

uint32_t store_writer_file_id(StoreWriter *writer, const char *path)
{
    uint32_t id = 0;
    if (path && intern(writer->file_ids, path, &id))
        PUT(&writer->connection, "INSERT INTO files (id, path) VALUES (?, ?)", number(id),
            text(path));
    return id;
}

uint32_t store_writer_function_id(StoreWriter *writer, uint32_t module_id, const StoreFrame *frame)
{
    uint32_t id, file = store_writer_file_id(writer, frame->function_file);
    const char *signature = g_strcmp0(frame->signature, frame->function) ? frame->signature : NULL;
    g_autofree char *identity = g_strdup_printf(
        "%u %u %u %d %zu %s%s", module_id, file, frame->function_line, frame->unnamed,
        strlen(frame->function), frame->function, signature ? signature : "");
    if (intern(writer->function_ids, identity, &id))
        PUT(&writer->connection, "INSERT INTO functions VALUES (?, ?, ?, ?, ?, ?, ?)", number(id),
            number(module_id), text(frame->function), text(signature), number_unless(file, 0),
            number_unless(frame->function_line, 0), number(frame->unnamed));
    return id;
}

void store_writer_put_location(StoreWriter *writer, uint32_t id, uint32_t module_id,
                               uint64_t address, const StoreFrame *frames, size_t count)
{
    PUT(&writer->connection, "REPLACE INTO locations VALUES (?, ?, ?)", number(id),
        number(module_id), number((int64_t)address));
    PUT(&writer->connection, "DELETE FROM frames WHERE location = ?", number(id));
    for (size_t depth = 0; depth < count; depth++) {
        uint32_t function = store_writer_function_id(writer, module_id, &frames[depth]);
        uint32_t file = store_writer_file_id(writer, frames[depth].file);
        PUT(&writer->connection, "INSERT INTO frames VALUES (?, ?, ?, ?, ?)", number(id),
            number((int64_t)depth), number(function), number_unless(file, 0),
            number_unless(frames[depth].line, 0));
    }
}

void store_writer_add_stack(StoreWriter *writer, uint32_t id, uint32_t parent_id,
                            uint32_t location_id)
{
    PUT(&writer->connection, "INSERT INTO stacks VALUES (?, ?, ?)", number(id),
        number_unless(parent_id, 0), number(location_id));
}

int64_t store_writer_new_timeline_block(StoreWriter *writer)
{
    return ++writer->last_block_id;
}

void store_writer_put_timeline_block(StoreWriter *writer, int64_t id, TimelineBlock block)
{
    PUT(&writer->connection, "REPLACE INTO timeline VALUES (?, ?, ?, ?)", number(id),
        number(block.first_ns), number(block.last_ns), blob(block.entries));
}

static void write_block(StoreWriter *writer)
{
    if (!writer->block_changed)
        return;
    writer->block_id = writer->block_id ?: store_writer_new_timeline_block(writer);
    TimelineBlock block = timeline_encode(writer->block);
    store_writer_put_timeline_block(writer, writer->block_id, block);
    g_bytes_unref(block.entries);
    writer->block_changed = false;
}

static void close_block(StoreWriter *writer)
{
    write_block(writer);
    g_array_set_size(writer->block, 0);
    writer->block_id = 0;
}

static void add_to_timeline(StoreWriter *writer, StoreSample sample)
{
    sample.time_ns -= sample.time_ns % TIMELINE_TICK_NS;
    g_array_append_val(writer->block, sample);
    writer->block_changed = true;
    if (writer->block->len == BLOCK_ENTRIES)
        close_block(writer);
}

static int by_stack_and_thread(const void *left, const void *right)
{
    const StoreSample *a = left, *b = right;
    if (a->stack_id != b->stack_id)
        return a->stack_id < b->stack_id ? -1 : 1;
    return (a->thread_id > b->thread_id) - (a->thread_id < b->thread_id);
}

void store_writer_add_total(StoreWriter *writer, const StoreSample *key, int64_t samples,
                            int64_t cpu_ns)
{
    PUT(&writer->connection,
        "INSERT INTO totals VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE"
        " SET samples = samples + ?3, cpu_ns = cpu_ns + ?4",
        number(key->stack_id), number(key->thread_id), number(samples), number(cpu_ns));
}

void store_writer_add_bin_total(StoreWriter *writer, const StoreSample *key, int64_t cpu_ns)
{
    activity_writer_add_bin_total(writer->activity, key, cpu_ns);
}

/* In the table's own order: one update for each row, and new rows fill their pages. */
void store_writer_total_samples(StoreWriter *writer, StoreSample *samples, size_t count, int sign)
{
    qsort(samples, count, sizeof *samples, by_stack_and_thread);
    for (size_t next = 0; next < count;) {
        const StoreSample *first = &samples[next];
        int64_t taken = 0, cpu_ns = 0, ns_by_bin[STORE_BINS] = {0};
        for (; next < count && by_stack_and_thread(first, &samples[next]) == 0; next++) {
            taken += samples[next].is_sample;
            cpu_ns += samples[next].cpu_ns;
            ns_by_bin[samples[next].bin] += samples[next].cpu_ns;
        }
        StoreSample key = *first;
        for (key.bin = STORE_BIN_IDLE; key.bin < STORE_BINS; key.bin++)
            if (ns_by_bin[key.bin] > 0)
                store_writer_add_bin_total(writer, &key, sign * ns_by_bin[key.bin]);
        store_writer_add_total(writer, &key, sign * taken, sign * cpu_ns);
    }
}

void store_writer_add_samples(StoreWriter *writer, const StoreSample *samples, size_t count)
{
    if (writer->connection.error || count == 0)
        return;
    g_autofree StoreSample *copy = g_memdup2(samples, count * sizeof *samples);
    for (size_t i = 0; i < count; i++) {
        copy[i].time_ns = MAX(copy[i].time_ns, 0);
        copy[i].cpu_ns = MAX(copy[i].cpu_ns, 0);
        add_to_timeline(writer, copy[i]);
    }
    store_writer_total_samples(writer, copy, count, 1);
}

void store_writer_correct(StoreWriter *writer, GArray *corrections)
{
    if (corrections->len == 0)
        return;
    close_block(writer);
    corrections_apply(writer, &writer->connection, corrections);
}

void store_writer_put_object(StoreWriter *writer, const StoreObject *object)
{
    activity_writer_put_object(writer->activity, object);
}

void store_writer_add_concurrency(StoreWriter *writer, const StoreConcurrency *rows, size_t count)
{
    activity_writer_add_concurrency(writer->activity, rows, count);
}

void store_writer_add_waits(StoreWriter *writer, const StoreWait *waits, size_t count)
{
    activity_writer_add_waits(writer->activity, waits, count);
}

void store_writer_put_open_wait(StoreWriter *writer, const StoreOpenWait *wait)
{
    activity_writer_put_open_wait(writer->activity, wait);
}

void store_writer_add_io(StoreWriter *writer, const StoreIo *rows, size_t count)
{
    activity_writer_add_io(writer->activity, rows, count);
}

void store_writer_add_spans(StoreWriter *writer, const StoreSpan *spans, size_t count)
{
    activity_writer_add_spans(writer->activity, spans, count);
}

void store_writer_add_call_span(StoreWriter *writer, const StoreCallSpan *row)
{
    activity_writer_add_call_span(writer->activity, *row);
}

void store_writer_add_heap_level(StoreWriter *writer, const StoreHeapLevel *row)
{
    activity_writer_add_heap_level(writer->activity, *row);
}

Connection *store_writer_tables(StoreWriter *writer, OptionalTables tables)
{
    static const char *const schemas[OPTIONAL_KINDS] = {
        STORE_CALLS_SCHEMA,  STORE_HEAP_SCHEMA, STORE_CODE_SCHEMA,   STORE_COUNTERS_SCHEMA,
        STORE_SYSTEM_SCHEMA, STORE_MPI_SCHEMA,  STORE_MERGED_SCHEMA, STORE_REGIONS_SCHEMA};
    if (!writer->has_tables[tables])
        connection_execute(&writer->connection, schemas[tables]);
    writer->has_tables[tables] = true;
    return &writer->connection;
}

ActivityWriter *store_writer_activity(StoreWriter *writer)
{
    return writer->activity;
}

void store_writer_map_sources(StoreWriter *writer, char *const *maps)
{
    writer->sources.maps = maps;
}

void store_writer_put_root(StoreWriter *writer, const char *path, const char *root)
{
    if (path && root && !g_hash_table_contains(writer->sources.roots, path))
        g_hash_table_insert(writer->sources.roots, g_strdup(path), (char *)root);
}

void store_writer_embed_sources(StoreWriter *writer)
{
    activity_writer_flush(writer->activity);
    embedding_copy_sources(&writer->connection, &writer->sources);
}

void store_writer_put_source(StoreWriter *writer, const char *path, const char *source,
                             bool newer_than_code)
{
    embedding_put_source(&writer->connection, store_writer_file_id(writer, path), source,
                         newer_than_code);
}

void store_writer_embed_source(StoreWriter *writer, uint32_t file_id, uint32_t module_id)
{
    embedding_copy_source(&writer->connection, &writer->sources, file_id, module_id);
}

static bool commit(StoreWriter *writer, int patience_ms, GError **error)
{
    write_block(writer);
    activity_writer_flush(writer->activity);
    if (!writer->connection.error) {
        sqlite3_busy_timeout(writer->connection.db, patience_ms);
        int status =
            sqlite3_exec(writer->connection.db, "COMMIT; BEGIN IMMEDIATE", NULL, NULL, NULL);
        bool postponed = status == SQLITE_BUSY && patience_ms == 0 &&
                         !sqlite3_get_autocommit(writer->connection.db);
        if (status != SQLITE_OK && !postponed)
            connection_note_failure(&writer->connection);
        sqlite3_busy_timeout(writer->connection.db, 0);
        /* The page cache would otherwise grow with the timeline, which is never read again. */
        sqlite3_db_release_memory(writer->connection.db);
    }
    if (writer->connection.error) /* Rolls back, and lets readers at what was committed. */
        connection_close(&writer->connection);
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
