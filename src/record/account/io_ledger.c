#include "record/account/io_ledger.h"

#include "record/hash.h"
#include "wire/io.h"

enum {
    /* For each kind, so that a flood of connections does not cost the files their names. */
    NAMED_FILE_LIMIT = 20000,
};

/* More than any honest record holds, and small enough that sums of them do not overflow. */
#define FIGURE_LIMIT (INT64_C(1) << 46)

struct IoLedger {
    const Tasks *tasks;
    Profile *profile;
    GHashTable *object_ids; /* by FileKey */
    GHashTable *own_files;  /* the keys of those that runtimes write for Dwell */
    uint32_t named[FILE_KINDS];
    GHashTable *rows; /* of StoreIo, since the last settling */
};

static const struct {
    const char *name, *others;
} kinds[FILE_KINDS] = {
    [FILE_REGULAR] = {"file", "[other files]"},
    [FILE_PIPE] = {"pipe", "[other pipes]"},
    [FILE_SOCKET] = {"socket", "[other sockets]"},
    [FILE_TERMINAL] = {"terminal", "[other terminals]"},
};

static guint hash_row(gconstpointer data)
{
    const StoreIo *row = data;
    return hash_word((uint64_t)row->thread_id << 42 ^ (uint64_t)row->object_id << 21 ^
                     row->stack_id);
}

static gboolean equal_rows(gconstpointer one, gconstpointer other)
{
    const StoreIo *a = one, *b = other;
    return a->thread_id == b->thread_id && a->stack_id == b->stack_id &&
           a->object_id == b->object_id;
}

IoLedger *io_ledger_new(Tasks *tasks)
{
    IoLedger *ledger = g_new0(IoLedger, 1);
    ledger->tasks = tasks;
    ledger->profile = tasks->profile;
    ledger->object_ids = g_hash_table_new(NULL, NULL);
    ledger->own_files = g_hash_table_new(NULL, NULL);
    ledger->rows = g_hash_table_new_full(hash_row, equal_rows, g_free, NULL);
    return ledger;
}

void io_ledger_free(IoLedger *ledger)
{
    g_hash_table_unref(ledger->object_ids);
    g_hash_table_unref(ledger->own_files);
    g_hash_table_unref(ledger->rows);
    g_free(ledger);
}

static uint32_t find_object(const IoLedger *ledger, FileKey key)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(ledger->object_ids, GSIZE_TO_POINTER(key)));
}

static uint32_t add_object(IoLedger *ledger, FileKey key, const char *name, size_t length)
{
    Batch *batch = ledger->profile->batch;
    NewObject object = {.row = {.id = ++ledger->profile->objects_made,
                                .kind = kinds[file_key_kind(key)].name,
                                .name = g_string_chunk_insert_len(batch->text, name, length),
                                .instances = 1}};
    g_array_append_val(batch->objects, object);
    g_hash_table_insert(ledger->object_ids, GSIZE_TO_POINTER(key), GUINT_TO_POINTER(object.row.id));
    return object.row.id;
}

static void name_file(IoLedger *ledger, FileKey key, const char *name, size_t length)
{
    const char *folder = ledger->profile->runtime_folder;
    uint32_t *named = &ledger->named[file_key_kind(key)];
    if (folder && length > strlen(folder) && memcmp(name, folder, strlen(folder)) == 0) {
        g_hash_table_add(ledger->own_files, GSIZE_TO_POINTER(key));
    } else if (*named < NAMED_FILE_LIMIT && !find_object(ledger, key)) {
        ++*named;
        add_object(ledger, key, name, length);
    }
}

static bool is_own(const IoLedger *ledger, FileKey key)
{
    return g_hash_table_contains(ledger->own_files, GSIZE_TO_POINTER(key));
}

static uint32_t object_of_others(IoLedger *ledger, FileKind kind)
{
    uint32_t id = find_object(ledger, file_key_of_others(kind));
    if (id != 0)
        return id;
    const char *name = kinds[kind].others;
    if (ledger->named[kind] == NAMED_FILE_LIMIT)
        profile_warn(ledger->profile, name,
                     "The program used more than %d %ss. The later ones are grouped as %s; the "
                     "totals are right.",
                     NAMED_FILE_LIMIT, kinds[kind].name, name);
    else
        profile_warn(ledger->profile, name,
                     "The recorder fell behind, and missed the names of some %ss. They are grouped "
                     "as %s; the totals are right.",
                     kinds[kind].name, name);
    return add_object(ledger, file_key_of_others(kind), name, strlen(name));
}

static StoreIo *row_for(IoLedger *ledger, uint32_t thread_id, uint32_t stack_id, FileKey key,
                        int64_t time_ns)
{
    StoreIo wanted = {
        .thread_id = thread_id,
        .stack_id = stack_id,
        .object_id = find_object(ledger, key) ?: object_of_others(ledger, file_key_kind(key)),
    };
    StoreIo *row = g_hash_table_lookup(ledger->rows, &wanted);
    if (!row) {
        row = g_memdup2(&wanted, sizeof wanted);
        g_hash_table_add(ledger->rows, row);
    }
    row->time_ns = MAX(row->time_ns, profile_time(ledger->profile, time_ns));
    return row;
}

static void add_figure(int64_t *sum, int64_t said)
{
    if (said > 0 && said < FIGURE_LIMIT && *sum < INT64_MAX - said)
        *sum += said;
}

static void take_calls(IoLedger *ledger, Thread *thread, WireIo *record, size_t size,
                       FrameReader frames)
{
    int64_t time_ns = record->header.time_ns;
    if (!tasks_cover(ledger->tasks, thread, time_ns) || is_own(ledger, record->key))
        return;
    uint32_t stack_id =
        frames.intern(frames.context, thread, (CodeLocation *)(record + 1),
                      (size - sizeof *record) / sizeof(CodeLocation), record->unwind_end);
    StoreIo *row = row_for(ledger, thread->row.id, stack_id, record->key, time_ns);
    const int64_t *said = record->figures.of;
    add_figure(&row->reads, said[IO_READS]);
    add_figure(&row->read_bytes, said[IO_READ_BYTES]);
    add_figure(&row->writes, said[IO_WRITES]);
    add_figure(&row->written_bytes, said[IO_WRITTEN_BYTES]);
    add_figure(&row->other_calls, said[IO_OTHER_CALLS]);
    /* A call may have begun in the part that was skipped. Held-up ones are of several threads. */
    add_figure(&row->wait_ns,
               record->was_held_up ? said[IO_WAIT_NS] : MIN(said[IO_WAIT_NS], row->time_ns));
    if (record->was_held_up)
        profile_warn(ledger->profile, "io-stacks",
                     "Some I/O is under " STORE_NO_STACK ", since the recorder fell behind or a "
                     "signal handler did it in the middle of other I/O. The totals are right.");
}

void io_ledger_take(IoLedger *ledger, Thread *thread, WireHeader *record, size_t size,
                    FrameReader frames)
{
    if (record->type == WIRE_IO && size >= sizeof(WireIo)) {
        take_calls(ledger, thread, (WireIo *)record, size, frames);
    } else if (record->type == WIRE_FILE && size > sizeof(WireFile)) {
        const WireFile *file = (WireFile *)record;
        const char *name = (const char *)(file + 1);
        name_file(ledger, file->key, name, strnlen(name, MIN(size - sizeof *file, PATH_MAX)));
    }
}

void io_ledger_add(IoLedger *ledger, FileKind kind, const char *name, const StoreIo *calls)
{
    FileKey key = file_key(kind, name, strlen(name));
    name_file(ledger, key, name, strlen(name));
    if (is_own(ledger, key))
        return;
    StoreIo *row = row_for(ledger, calls->thread_id, calls->stack_id, key, calls->time_ns);
    row->reads += calls->reads;
    row->read_bytes += calls->read_bytes;
    row->writes += calls->writes;
    row->written_bytes += calls->written_bytes;
    row->other_calls += calls->other_calls;
    add_figure(&row->wait_ns, MIN(calls->wait_ns, row->time_ns));
}

void io_ledger_add_fault(IoLedger *ledger, Thread *thread, uint32_t stack_id, const char *path,
                         int64_t time_ns, int64_t wait_ns)
{
    if (!tasks_cover(ledger->tasks, thread, time_ns))
        return;
    const char *name = path ?: "[swap]";
    FileKey key = file_key(FILE_REGULAR, name, strlen(name));
    name_file(ledger, key, name, strlen(name));
    if (is_own(ledger, key))
        return;
    StoreIo *row = row_for(ledger, thread->row.id, stack_id, key, time_ns);
    row->major_faults++;
    add_figure(&row->wait_ns, wait_ns);
}

void io_ledger_settle(IoLedger *ledger, int64_t now_ns)
{
    (void)now_ns; /* a row has the time of its last call, which is nearer the truth */
    GHashTableIter rows;
    g_hash_table_iter_init(&rows, ledger->rows);
    for (StoreIo *row = NULL; g_hash_table_iter_next(&rows, (void **)&row, NULL);)
        g_array_append_val(ledger->profile->batch->io, *row);
    g_hash_table_remove_all(ledger->rows);
}
