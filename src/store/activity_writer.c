/* Rows gather in one open block of each kind. They are added to the totals when it is written, so
 * that many waits in one place cost one update, and memory does not grow with the run. */
#include "store/activity_writer.h"

#include "schema.h"
#include "store/wait_totals.h"

#define BLOCK_ROWS 8192

typedef struct {
    GArray *rows;
    unsigned written; /* so many of them are in the file and in the totals */
    int64_t id;
} OpenBlock;

struct ActivityWriter {
    Connection *connection;
    bool has_tables;
    OpenBlock blocks[EVENT_KINDS];
    int64_t last_block_id;
};

ActivityWriter *activity_writer_new(Connection *connection)
{
    ActivityWriter *writer = g_new0(ActivityWriter, 1);
    writer->connection = connection;
    for (int kind = 0; kind < EVENT_KINDS; kind++)
        writer->blocks[kind].rows = events_new(kind);
    return writer;
}

void activity_writer_free(ActivityWriter *writer)
{
    for (int kind = 0; kind < EVENT_KINDS; kind++)
        g_array_unref(writer->blocks[kind].rows);
    g_free(writer);
}

static Connection *tables_of(ActivityWriter *writer)
{
    if (!writer->has_tables)
        connection_execute(writer->connection, STORE_ACTIVITY_SCHEMA);
    writer->has_tables = true;
    return writer->connection;
}

void activity_writer_put_object(ActivityWriter *writer, const StoreObject *object)
{
    PUT(tables_of(writer), "REPLACE INTO objects VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        number(object->id), number_unless(object->process_id, 0), text(object->kind),
        text(object->name), number((int64_t)object->address), number(object->instances),
        number_unless(object->origin_stack_id, 0), number(object->origin_is_making),
        number(object->runs), number(object->elapsed_ns), number(object->thread_ns));
}

void activity_writer_add_bin_total(ActivityWriter *writer, const StoreSample *key, int64_t cpu_ns)
{
    PUT(tables_of(writer),
        "INSERT INTO bin_totals VALUES (?1, ?2, ?3, ?4)"
        " ON CONFLICT DO UPDATE SET cpu_ns = cpu_ns + ?4",
        number(key->stack_id), number(key->thread_id), number(key->bin), number(cpu_ns));
}

static void total_waits(Connection *connection, const void *rows, size_t count)
{
    g_autoptr(WaitTotals) sums = wait_totals_new();
    for (size_t i = 0; i < count; i++) {
        ResultWaitTotal total = wait_total_of((const StoreWait *)rows + i);
        wait_totals_add(sums, &total);
    }
    g_autoptr(GArray) totals = wait_totals_list(sums);
    for (unsigned i = 0; i < totals->len; i++) {
        const ResultWaitTotal *total = &g_array_index(totals, ResultWaitTotal, i);
        PUT(connection,
            "INSERT INTO wait_totals VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)"
            " ON CONFLICT DO UPDATE SET waits = waits + ?7, wait_ns = wait_ns + ?8,"
            " longest_ns = max(longest_ns, ?9), unfinished = unfinished + ?10",
            number(total->thread_id), number(total->stack_id), text(total->reason),
            number(total->object_id), number(total->holder_stack_id),
            number(total->joined_thread_id), number(total->count), number(total->wait_ns),
            number(total->longest_ns), number(total->unfinished));
    }
}

static void total_concurrency(Connection *connection, const void *rows, size_t count)
{
    for (const StoreConcurrency *row = rows; count > 0; row++, count--)
        PUT(connection,
            "INSERT INTO concurrency VALUES (?1, ?2, ?3)"
            " ON CONFLICT DO UPDATE SET elapsed_ns = elapsed_ns + ?3",
            number(row->running), number(row->bin), number(row->elapsed_ns));
}

static void total_io(Connection *connection, const void *rows, size_t count)
{
    for (const StoreIo *row = rows; count > 0; row++, count--)
        PUT(connection,
            "INSERT INTO io_totals VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)"
            " ON CONFLICT DO UPDATE SET reads = reads + ?4, read_bytes = read_bytes + ?5,"
            " writes = writes + ?6, written_bytes = written_bytes + ?7,"
            " other_calls = other_calls + ?8, wait_ns = wait_ns + ?9,"
            " major_faults = major_faults + ?10",
            number(row->thread_id), number(row->stack_id), number(row->object_id),
            number(row->reads), number(row->read_bytes), number(row->writes),
            number(row->written_bytes), number(row->other_calls), number(row->wait_ns),
            number(row->major_faults));
}

static void (*const add_to_totals[EVENT_KINDS])(Connection *, const void *rows, size_t count) = {
    [EVENTS_WAITS] = total_waits,
    [EVENTS_CONCURRENCY] = total_concurrency,
    [EVENTS_IO] = total_io,
};

static int by_thread_and_time(const void *left, const void *right)
{
    const StoreSpan *a = left, *b = right;
    if (a->thread_id != b->thread_id)
        return a->thread_id < b->thread_id ? -1 : 1;
    return (a->end_ns > b->end_ns) - (a->end_ns < b->end_ns);
}

static void put_block(ActivityWriter *writer, int64_t id, EventKind kind, EventSpan extent,
                      GBytes *entries)
{
    PUT(tables_of(writer), "REPLACE INTO events VALUES (?, ?, ?, ?, ?)", number(id), number(kind),
        number(extent.start_ns), number(extent.end_ns), blob(entries));
}

static void write_block(ActivityWriter *writer, EventKind kind)
{
    OpenBlock *block = &writer->blocks[kind];
    GArray *rows = block->rows;
    if (block->written == rows->len)
        return;
    if (block->written == 0)
        block->id = ++writer->last_block_id;
    if (kind == EVENTS_SPANS)
        g_array_sort(rows, by_thread_and_time);
    g_autoptr(GBytes) entries = events_encode(kind, rows);
    put_block(writer, block->id, kind, events_extent(kind, rows), entries);
    if (add_to_totals[kind])
        add_to_totals[kind](writer->connection,
                            rows->data + (size_t)block->written * g_array_get_element_size(rows),
                            rows->len - block->written);
    block->written = rows->len;
}

static void close_block(ActivityWriter *writer, EventKind kind)
{
    write_block(writer, kind);
    g_array_set_size(writer->blocks[kind].rows, 0);
    writer->blocks[kind].written = 0;
}

static void add_row(ActivityWriter *writer, EventKind kind, const void *row)
{
    if (g_array_append_vals(writer->blocks[kind].rows, row, 1)->len == BLOCK_ROWS)
        close_block(writer, kind);
}

void activity_writer_add_waits(ActivityWriter *writer, const StoreWait *waits, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        StoreWait wait = waits[i];
        const char *reason = events_find_reason(wait.reason);
        wait.reason = reason ? reason : events_find_reason("other");
        wait.start_ns = store_tame(wait.start_ns);
        wait.end_ns = MAX(store_tame(wait.end_ns), wait.start_ns);
        wait.wait_ns = store_tame(wait.wait_ns);
        wait.count = store_tame(wait.count);
        wait.woken_ns = store_tame(wait.woken_ns);
        add_row(writer, EVENTS_WAITS, &wait);
    }
}

void activity_writer_put_open_wait(ActivityWriter *writer, const StoreOpenWait *wait)
{
    if (wait->reason)
        PUT(tables_of(writer), "REPLACE INTO open_waits VALUES (?, ?, ?, ?, ?, ?)",
            number(wait->thread_id), number(wait->stack_id), text(wait->reason),
            number(wait->object_id), number(wait->holder_thread_id), amount(wait->start_ns));
    else
        PUT(tables_of(writer), "DELETE FROM open_waits WHERE thread = ?", number(wait->thread_id));
}

void activity_writer_add_concurrency(ActivityWriter *writer, const StoreConcurrency *rows,
                                     size_t count)
{
    for (size_t i = 0; i < count; i++) {
        StoreConcurrency row = rows[i];
        row.start_ns = store_tame(row.start_ns);
        row.end_ns = MAX(store_tame(row.end_ns), row.start_ns);
        row.elapsed_ns = store_tame(row.elapsed_ns);
        add_row(writer, EVENTS_CONCURRENCY, &row);
    }
}

void activity_writer_add_io(ActivityWriter *writer, const StoreIo *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        StoreIo row = rows[i];
        int64_t *const amounts[] = {&row.time_ns,       &row.reads,      &row.read_bytes,
                                    &row.writes,        &row.wait_ns,    &row.major_faults,
                                    &row.written_bytes, &row.other_calls};
        for (size_t field = 0; field < G_N_ELEMENTS(amounts); field++)
            *amounts[field] = store_tame(*amounts[field]);
        add_row(writer, EVENTS_IO, &row);
    }
}

void activity_writer_add_spans(ActivityWriter *writer, const StoreSpan *spans, size_t count)
{
    for (size_t i = 0; i < count; i++)
        add_row(writer, EVENTS_SPANS, &spans[i]);
}

void activity_writer_add_call_span(ActivityWriter *writer, StoreCallSpan span)
{
    span.start_ns = store_tame(span.start_ns);
    span.end_ns = MAX(store_tame(span.end_ns), span.start_ns);
    add_row(writer, EVENTS_CALL_SPANS, &span);
}

void activity_writer_add_heap_level(ActivityWriter *writer, StoreHeapLevel level)
{
    level.time_ns = store_tame(level.time_ns);
    level.block_bytes = store_tame(level.block_bytes);
    level.mapping_bytes = store_tame(level.mapping_bytes);
    level.resident_bytes =
        level.resident_bytes < 0 ? STORE_UNKNOWN : store_tame(level.resident_bytes);
    add_row(writer, EVENTS_HEAP_LEVELS, &level);
}

void activity_writer_add_counter_sample(ActivityWriter *writer, const StoreCounterSample *sample)
{
    add_row(writer, EVENTS_COUNTER_SAMPLES, sample);
}

void activity_writer_add_plain(ActivityWriter *writer, EventKind kind, const void *row)
{
    add_row(writer, kind, row);
}

void activity_writer_add_plain_block(ActivityWriter *writer, EventKind kind, EventSpan extent,
                                     GBytes *entries)
{
    close_block(writer, kind);
    put_block(writer, ++writer->last_block_id, kind, extent, entries);
}

void activity_writer_flush(ActivityWriter *writer)
{
    for (int kind = 0; kind < EVENT_KINDS; kind++)
        write_block(writer, kind);
}
