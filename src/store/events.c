/* Each row becomes a fixed list of numbers, and a block holds them column by column. The first
 * number is the row's end, stored as a difference; the other times are taken from that end. */
#include "store/events.h"

#include <string.h>

#include "store/compress.h"
#include "store/format.h"
#include "store/plain_events.h"
#include "store/region_rows.h"

#define MOST_COLUMNS 13

/* A block holds their positions, so the order is part of the format. */
static const char *const reasons[] = {
    "other", "lock",   "condition", "semaphore", "barrier", "futex", "parked", "join",
    "sleep", "signal", "child",     "poll",      "file",    "pipe",  "socket", "terminal",
};

static size_t reason_number(const char *reason)
{
    size_t number = 0;
    while (number < G_N_ELEMENTS(reasons) && reason != reasons[number] &&
           g_strcmp0(reason, reasons[number]) != 0)
        number++;
    return number;
}

const char *events_find_reason(const char *reason)
{
    size_t number = reason_number(reason);
    return number < G_N_ELEMENTS(reasons) ? reasons[number] : NULL;
}

static uint32_t as_id(VarintCursor *cursor, uint64_t number)
{
    return varint_at_most(cursor, number, UINT32_MAX);
}

static int64_t as_amount(VarintCursor *cursor, uint64_t number)
{
    return (int64_t)varint_at_most(cursor, number, STORE_LARGEST_AMOUNT);
}

static void pack_wait(const void *row, uint64_t *numbers)
{
    const StoreWait *wait = row;
    int64_t length_ns = wait->end_ns - wait->start_ns;
    const uint64_t packed[] = {
        wait->end_ns,
        length_ns,
        varint_zigzag(length_ns - wait->wait_ns),
        wait->count,
        reason_number(wait->reason),
        wait->thread_id,
        wait->stack_id,
        wait->object_id,
        wait->holder_thread_id,
        wait->holder_stack_id,
        wait->waker_thread_id,
        wait->woken_ns ? 1 + varint_zigzag(wait->end_ns - wait->woken_ns) : 0,
        wait->unfinished,
    };
    memcpy(numbers, packed, sizeof packed);
}

static void unpack_wait(VarintCursor *cursor, const uint64_t *numbers, void *row)
{
    *(StoreWait *)row = (StoreWait){
        .end_ns = as_amount(cursor, numbers[0]),
        .start_ns = as_amount(cursor, numbers[0] - varint_at_most(cursor, numbers[1], numbers[0])),
        .wait_ns = as_amount(cursor, numbers[1] - varint_unzigzag(numbers[2])),
        .count = as_amount(cursor, numbers[3]),
        .reason = reasons[varint_at_most(cursor, numbers[4], G_N_ELEMENTS(reasons) - 1)],
        .thread_id = as_id(cursor, numbers[5]),
        .stack_id = as_id(cursor, numbers[6]),
        .object_id = as_id(cursor, numbers[7]),
        .holder_thread_id = as_id(cursor, numbers[8]),
        .holder_stack_id = as_id(cursor, numbers[9]),
        .waker_thread_id = as_id(cursor, numbers[10]),
        .woken_ns =
            numbers[11] ? as_amount(cursor, numbers[0] - varint_unzigzag(numbers[11] - 1)) : 0,
        .unfinished = varint_at_most(cursor, numbers[12], 1),
    };
}

static void pack_concurrency(const void *row, uint64_t *numbers)
{
    const StoreConcurrency *slice = row;
    const uint64_t packed[] = {slice->end_ns, slice->end_ns - slice->start_ns, slice->elapsed_ns,
                               slice->running, slice->bin};
    memcpy(numbers, packed, sizeof packed);
}

static void unpack_concurrency(VarintCursor *cursor, const uint64_t *numbers, void *row)
{
    *(StoreConcurrency *)row = (StoreConcurrency){
        .end_ns = as_amount(cursor, numbers[0]),
        .start_ns = as_amount(cursor, numbers[0] - varint_at_most(cursor, numbers[1], numbers[0])),
        .elapsed_ns = as_amount(cursor, numbers[2]),
        .running = as_id(cursor, numbers[3]),
        .bin = varint_at_most(cursor, numbers[4], STORE_BIN_OVER),
    };
}

static void pack_io(const void *row, uint64_t *numbers)
{
    const StoreIo *io = row;
    const uint64_t packed[] = {
        io->time_ns,     io->thread_id,  io->stack_id,     io->object_id,
        io->reads,       io->read_bytes, io->writes,       io->written_bytes,
        io->other_calls, io->wait_ns,    io->major_faults,
    };
    memcpy(numbers, packed, sizeof packed);
}

static void unpack_io(VarintCursor *cursor, const uint64_t *numbers, void *row)
{
    *(StoreIo *)row = (StoreIo){
        .time_ns = as_amount(cursor, numbers[0]),
        .thread_id = as_id(cursor, numbers[1]),
        .stack_id = as_id(cursor, numbers[2]),
        .object_id = as_id(cursor, numbers[3]),
        .reads = as_amount(cursor, numbers[4]),
        .read_bytes = as_amount(cursor, numbers[5]),
        .writes = as_amount(cursor, numbers[6]),
        .written_bytes = as_amount(cursor, numbers[7]),
        .other_calls = as_amount(cursor, numbers[8]),
        .wait_ns = as_amount(cursor, numbers[9]),
        .major_faults = as_amount(cursor, numbers[10]),
    };
}

/* The state with the most time is only named, and has what the others leave. */
static void pack_span(const void *row, uint64_t *numbers)
{
    const StoreSpan *span = row;
    StoreState most = STORE_STATE_UNKNOWN;
    for (StoreState state = STORE_STATE_RUNNING; state < STORE_STATES; state++)
        most = span->ns[state] > span->ns[most] ? state : most;
    *numbers++ = span->end_ns;
    *numbers++ = span->end_ns - span->start_ns;
    *numbers++ = span->thread_id;
    *numbers++ = most;
    for (StoreState state = STORE_STATE_UNKNOWN; state < STORE_STATES; state++)
        if (state != most)
            *numbers++ = span->ns[state];
}

static void unpack_span(VarintCursor *cursor, const uint64_t *numbers, void *row)
{
    StoreSpan *span = row;
    span->end_ns = as_amount(cursor, *numbers++);
    int64_t left_ns = (int64_t)varint_at_most(cursor, *numbers++, span->end_ns);
    cursor->damaged |= left_ns == 0;
    span->start_ns = span->end_ns - left_ns;
    span->thread_id = as_id(cursor, *numbers++);
    StoreState most = varint_at_most(cursor, *numbers++, STORE_STATES - 1);
    for (StoreState state = STORE_STATE_UNKNOWN; state < STORE_STATES; state++) {
        span->ns[state] = state == most ? 0 : (int64_t)varint_at_most(cursor, *numbers++, left_ns);
        left_ns -= span->ns[state];
    }
    span->ns[most] = left_ns;
}

static void pack_call_span(const void *row, uint64_t *numbers)
{
    const StoreCallSpan *span = row;
    const uint64_t packed[] = {span->end_ns, span->end_ns - span->start_ns, span->thread_id,
                               span->callee_id};
    memcpy(numbers, packed, sizeof packed);
}

static void unpack_call_span(VarintCursor *cursor, const uint64_t *numbers, void *row)
{
    *(StoreCallSpan *)row = (StoreCallSpan){
        .end_ns = as_amount(cursor, numbers[0]),
        .start_ns = as_amount(cursor, numbers[0] - varint_at_most(cursor, numbers[1], numbers[0])),
        .thread_id = as_id(cursor, numbers[2]),
        .callee_id = as_id(cursor, numbers[3]),
    };
}

static void pack_heap_level(const void *row, uint64_t *numbers)
{
    const StoreHeapLevel *level = row;
    const uint64_t packed[] = {level->time_ns, level->process_id, level->block_bytes,
                               level->mapping_bytes, level->resident_bytes - STORE_UNKNOWN};
    memcpy(numbers, packed, sizeof packed);
}

static void unpack_heap_level(VarintCursor *cursor, const uint64_t *numbers, void *row)
{
    *(StoreHeapLevel *)row = (StoreHeapLevel){
        .time_ns = as_amount(cursor, numbers[0]),
        .process_id = as_id(cursor, numbers[1]),
        .block_bytes = as_amount(cursor, numbers[2]),
        .mapping_bytes = as_amount(cursor, numbers[3]),
        .resident_bytes = as_amount(cursor, numbers[4]) + STORE_UNKNOWN,
    };
}

static void pack_counter_sample(const void *row, uint64_t *numbers)
{
    const StoreCounterSample *sample = row;
    const uint64_t packed[] = {sample->time_ns, sample->counter_id, sample->thread_id,
                               sample->stack_id, sample->count};
    memcpy(numbers, packed, sizeof packed);
}

static void unpack_counter_sample(VarintCursor *cursor, const uint64_t *numbers, void *row)
{
    *(StoreCounterSample *)row = (StoreCounterSample){
        .time_ns = as_amount(cursor, numbers[0]),
        .counter_id = as_id(cursor, numbers[1]),
        .thread_id = as_id(cursor, numbers[2]),
        .stack_id = as_id(cursor, numbers[3]),
        .count = as_amount(cursor, numbers[4]),
    };
}

typedef struct {
    size_t row_size, start_offset, end_offset;
    size_t columns;
    void (*pack)(const void *row, uint64_t *numbers);
    void (*unpack)(VarintCursor *cursor, const uint64_t *numbers, void *row);
    /* Most rows start where the last ended, so the length is stored as the gap between the two. */
    bool is_chain;
} Layout;

/* Its PlainLayout says the rest. */
#define PLAIN(Row) sizeof(Row), offsetof(Row, start_ns), offsetof(Row, end_ns)

static const Layout layouts[EVENT_KINDS] = {
    [EVENTS_WAITS] = {sizeof(StoreWait), offsetof(StoreWait, start_ns), offsetof(StoreWait, end_ns),
                      13, pack_wait, unpack_wait},
    [EVENTS_CONCURRENCY] = {sizeof(StoreConcurrency), offsetof(StoreConcurrency, start_ns),
                            offsetof(StoreConcurrency, end_ns), 5, pack_concurrency,
                            unpack_concurrency},
    [EVENTS_IO] = {sizeof(StoreIo), offsetof(StoreIo, time_ns), offsetof(StoreIo, time_ns), 11,
                   pack_io, unpack_io},
    [EVENTS_SPANS] = {sizeof(StoreSpan), offsetof(StoreSpan, start_ns), offsetof(StoreSpan, end_ns),
                      7, pack_span, unpack_span, true},
    [EVENTS_CALL_SPANS] = {sizeof(StoreCallSpan), offsetof(StoreCallSpan, start_ns),
                           offsetof(StoreCallSpan, end_ns), 4, pack_call_span, unpack_call_span},
    [EVENTS_HEAP_LEVELS] = {sizeof(StoreHeapLevel), offsetof(StoreHeapLevel, time_ns),
                            offsetof(StoreHeapLevel, time_ns), 5, pack_heap_level,
                            unpack_heap_level},
    [EVENTS_COUNTER_SAMPLES] = {sizeof(StoreCounterSample), offsetof(StoreCounterSample, time_ns),
                                offsetof(StoreCounterSample, time_ns), 5, pack_counter_sample,
                                unpack_counter_sample},
    [EVENTS_NODE_LOADS] = {PLAIN(StoreNodeLoad)},
    [EVENTS_MPI_SLICES] = {PLAIN(StoreMpiSlice)},
    [EVENTS_MPI_STEPS] = {PLAIN(StoreMpiStep)},
    [EVENTS_MPI_MESSAGES] = {PLAIN(StoreMpiMessage)},
    [EVENTS_MPI_WAITS] = {PLAIN(StoreMpiWait)},
    [EVENTS_REGION_SPANS] = {PLAIN(StoreRegionSpan)},
    [EVENTS_REGION_STAYS] = {PLAIN(StoreRegionStay)},
};

GArray *events_new(EventKind kind)
{
    return g_array_new(false, true, layouts[kind].row_size);
}

static void *row_at(const Layout *layout, const GArray *rows, size_t index)
{
    return rows->data + index * layout->row_size;
}

inline EventSpan events_span(EventKind kind, const GArray *rows, unsigned index)
{
    const Layout *layout = &layouts[kind];
    const void *row = row_at(layout, rows, index);
    return (EventSpan){G_STRUCT_MEMBER(int64_t, row, layout->start_offset),
                       G_STRUCT_MEMBER(int64_t, row, layout->end_offset)};
}

EventSpan events_extent(EventKind kind, const GArray *rows)
{
    EventSpan extent = {INT64_MAX, 0};
    for (unsigned i = 0; i < rows->len; i++) {
        EventSpan span = events_span(kind, rows, i);
        extent = (EventSpan){MIN(extent.start_ns, span.start_ns), MAX(extent.end_ns, span.end_ns)};
    }
    return extent;
}

GBytes *events_encode(EventKind kind, GArray *rows)
{
    if (plain_layout(kind))
        return plain_encode(plain_layout(kind), rows);
    Layout layout = layouts[kind];
    size_t width = layout.columns;
    GByteArray *columns[MOST_COLUMNS] = {g_byte_array_new()};
    for (size_t column = 1; column < width; column++)
        columns[column] = g_byte_array_new();

    varint_put(columns[0], rows->len);
    uint64_t end_ns = 0, numbers[MOST_COLUMNS];
    for (unsigned i = 0; i < rows->len; i++) {
        layout.pack(row_at(&layout, rows, i), numbers);
        if (layout.is_chain)
            numbers[1] = varint_zigzag(numbers[0] - numbers[1] - end_ns);
        varint_put_difference(columns[0], &end_ns, numbers[0]);
        for (size_t column = 1; column < width; column++)
            varint_put(columns[column], numbers[column]);
    }

    GBytes *block = store_compress(columns, width);
    for (size_t column = 0; column < width; column++)
        g_byte_array_unref(columns[column]);
    return block;
}

static void take_rows(const Layout *layout, VarintCursor *cursor, GArray *rows)
{
    size_t width = layout->columns, count = rows->len;
    g_autofree uint64_t *numbers = g_new0(uint64_t, count * width);
    uint64_t end_ns = 0;
    for (size_t i = 0; i < count; i++)
        numbers[i * width] = varint_take_difference(cursor, &end_ns, STORE_LARGEST_AMOUNT);
    for (size_t column = 1; column < width; column++)
        for (size_t i = 0; i < count; i++)
            numbers[i * width + column] = varint_take(cursor);

    for (size_t i = 0; i < count; i++) {
        uint64_t *row = &numbers[i * width];
        if (layout->is_chain)
            row[1] = row[0] - varint_unzigzag(row[1]) - (i > 0 ? numbers[(i - 1) * width] : 0);
        layout->unpack(cursor, row, row_at(layout, rows, i));
    }
}

GArray *events_decode(EventKind kind, const void *block, size_t size)
{
    const PlainLayout *plain = plain_layout(kind);
    size_t width = plain ? plain->count : layouts[kind].columns;
    g_autoptr(GBytes) bytes =
        store_decompress(block, size, (EVENTS_MAX_ROWS + 1) * width * VARINT_MAX_BYTES);
    if (!bytes)
        return NULL;
    VarintCursor cursor = {0};
    cursor.next = g_bytes_get_data(bytes, &cursor.left);
    size_t count = varint_at_most(&cursor, varint_take(&cursor), EVENTS_MAX_ROWS);
    g_autoptr(GArray) rows = g_array_set_size(events_new(kind), count);
    if (plain)
        plain_decode(plain, &cursor, rows);
    else
        take_rows(&layouts[kind], &cursor, rows);
    return cursor.damaged || cursor.left > 0 ? NULL : g_steal_pointer(&rows);
}
