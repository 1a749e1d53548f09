#include "store/corrections.h"

#include "store/optional_tables.h"
#include "unwind/hash.h"

typedef struct {
    uint32_t parent_id;
    uint32_t location_id;
    bool is_suspect; /* it, or a caller, has a location that some correction is about */
} Stack;

typedef struct {
    StoreWriter *writer;
    Connection *connection;
    const GArray *corrections; /* by location and time */
    GArray *stacks;            /* by id */
    GHashTable *stack_ids;
    GArray *path; /* working room: location ids, innermost first */
} Corrector;

static int by_location_and_time(const void *left, const void *right)
{
    const StoreCorrection *a = left, *b = right;
    if (a->location_id != b->location_id)
        return a->location_id < b->location_id ? -1 : 1;
    return (a->first_ns > b->first_ns) - (a->first_ns < b->first_ns);
}

/* The location's last to begin by that time, or NULL. */
static const StoreCorrection *latest(const Corrector *self, uint32_t location_id, int64_t time_ns)
{
    const StoreCorrection *all = (const StoreCorrection *)self->corrections->data;
    StoreCorrection wanted = {.location_id = location_id, .first_ns = time_ns};
    guint low = 0;
    for (guint high = self->corrections->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (by_location_and_time(&all[middle], &wanted) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && all[low - 1].location_id == location_id ? &all[low - 1] : NULL;
}

static guint hash_key(gconstpointer key)
{
    return (guint)hash_bits(GPOINTER_TO_SIZE(key), 32);
}

static void *key_of(uint32_t parent_id, uint32_t location_id)
{
    return GSIZE_TO_POINTER((uint64_t)parent_id << 32 | location_id);
}

static Stack stack_at(const Corrector *self, uint32_t id)
{
    return g_array_index(self->stacks, Stack, id);
}

static uint32_t note_stack(Corrector *self, uint32_t parent_id, uint32_t location_id)
{
    Stack stack = {parent_id, location_id,
                   stack_at(self, parent_id).is_suspect || latest(self, location_id, INT64_MAX)};
    uint32_t id = self->stacks->len;
    g_array_append_val(self->stacks, stack);
    g_hash_table_insert(self->stack_ids, key_of(parent_id, location_id), GUINT_TO_POINTER(id));
    return id;
}

static void read_stacks(Corrector *self)
{
    g_autoptr(sqlite3_stmt) row = NULL;
    int status = sqlite3_prepare_v2(
        self->connection->db, "SELECT parent, location FROM stacks ORDER BY id", -1, &row, NULL);
    while (row && (status = sqlite3_step(row)) == SQLITE_ROW)
        note_stack(self, (uint32_t)sqlite3_column_int64(row, 0),
                   (uint32_t)sqlite3_column_int64(row, 1));
    if (status != SQLITE_DONE)
        connection_note_failure(self->connection);
}

static uint32_t child_of(Corrector *self, uint32_t parent_id, uint32_t location_id)
{
    uint32_t id =
        GPOINTER_TO_UINT(g_hash_table_lookup(self->stack_ids, key_of(parent_id, location_id)));
    if (id == 0) {
        id = note_stack(self, parent_id, location_id);
        store_writer_add_stack(self->writer, id, parent_id, location_id);
    }
    return id;
}

static uint32_t right_stack(Corrector *self, const StoreSample *sample)
{
    GArray *path = g_array_set_size(self->path, 0);
    uint32_t id = sample->stack_id;
    for (; stack_at(self, id).is_suspect; id = stack_at(self, id).parent_id) {
        uint32_t location_id = stack_at(self, id).location_id;
        const StoreCorrection *found = latest(self, location_id, sample->time_ns);
        if (found && sample->time_ns <= found->last_ns)
            location_id = found->right_location_id;
        g_array_append_val(path, location_id);
    }
    for (guint i = path->len; i > 0; i--)
        id = child_of(self, id, g_array_index(path, uint32_t, i - 1));
    return id;
}

static void correct_block(Corrector *self, int64_t block_id, GArray *samples)
{
    g_autoptr(GArray) wrong = g_array_new(false, false, sizeof(StoreSample));
    g_autoptr(GArray) right = g_array_new(false, false, sizeof(StoreSample));
    for (guint i = 0; i < samples->len; i++) {
        StoreSample *sample = &g_array_index(samples, StoreSample, i);
        uint32_t stack_id = right_stack(self, sample);
        if (stack_id == sample->stack_id)
            continue;
        g_array_append_val(wrong, *sample);
        sample->stack_id = stack_id;
        g_array_append_val(right, *sample);
    }
    if (wrong->len == 0)
        return;
    store_writer_total_samples(self->writer, (StoreSample *)wrong->data, wrong->len, -1);
    store_writer_total_samples(self->writer, (StoreSample *)right->data, right->len, 1);
    TimelineBlock block = timeline_encode(samples);
    store_writer_put_timeline_block(self->writer, block_id, block);
    g_bytes_unref(block.entries);
}

/* Moves `*block_id` on to the next block that ends at that time or later. NULL if there is none. */
static GArray *read_next_block(Connection *connection, int64_t *block_id, int64_t since_ns)
{
    g_autoptr(sqlite3_stmt) row = NULL;
    sqlite3_prepare_v2(connection->db,
                       "SELECT id, entries FROM timeline WHERE id > ? AND +last_ns >= ?"
                       " ORDER BY id LIMIT 1",
                       -1, &row, NULL);
    sqlite3_bind_int64(row, 1, *block_id);
    sqlite3_bind_int64(row, 2, since_ns);
    int status = sqlite3_step(row);
    if (status != SQLITE_ROW) {
        if (status != SQLITE_DONE)
            connection_note_failure(connection);
        return NULL;
    }
    *block_id = sqlite3_column_int64(row, 0);
    const void *entries = sqlite3_column_blob(row, 1);
    return timeline_decode(entries, (size_t)sqlite3_column_bytes(row, 1));
}

void corrections_apply(StoreWriter *writer, Connection *connection, GArray *corrections)
{
    if (connection->error)
        return;
    int64_t since_ns = INT64_MAX;
    for (guint i = 0; i < corrections->len; i++) {
        StoreCorrection *correction = &g_array_index(corrections, StoreCorrection, i);
        correction->first_ns -= correction->first_ns % TIMELINE_TICK_NS;
        since_ns = MIN(since_ns, correction->first_ns);
    }
    g_array_sort(corrections, by_location_and_time);
    g_autoptr(GArray) stacks = g_array_set_size(g_array_new(false, true, sizeof(Stack)), 1);
    g_autoptr(GHashTable) stack_ids = g_hash_table_new(hash_key, NULL);
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(uint32_t));
    Corrector self = {writer, connection, corrections, stacks, stack_ids, path};
    read_stacks(&self);
    for (int64_t block_id = 0; !connection->error;) {
        g_autoptr(GArray) samples = read_next_block(connection, &block_id, since_ns);
        if (!samples)
            break;
        correct_block(&self, block_id, samples);
    }
    connection_execute(connection, "DELETE FROM totals WHERE samples = 0 AND cpu_ns = 0");
    if (!connection->error &&
        sqlite3_table_column_metadata(connection->db, NULL, "bin_totals", NULL, NULL, NULL, NULL,
                                      NULL, NULL) == SQLITE_OK)
        connection_execute(connection, "DELETE FROM bin_totals WHERE cpu_ns = 0");
}
