#include "store/plain_events.h"

#include "store/compress.h"
#include "store/format.h"
#include "store/region_rows.h"

/* The order of the fields is part of the format. */
#define FIELD(type, name, ...)                                                                     \
    {                                                                                              \
        FIELD_##type, offsetof(ROW, name), __VA_ARGS__                                             \
    }
#define BEFORE(time, name) FIELD(EARLIER, name, .later = offsetof(ROW, time))
#define TIMES FIELD(SERIAL, end_ns), BEFORE(end_ns, start_ns)

#define ROW StoreNodeLoad
static const EventField node_load[] = {
    TIMES,
    FIELD(NODE, node_id),
    FIELD(AMOUNT, busy_ns),
    FIELD(LEVEL, used_bytes),
    FIELD(AMOUNT, received_bytes),
    FIELD(AMOUNT, sent_bytes),
};
#undef ROW

#define ROW StoreMpiSlice
static const EventField slice[] = {
    TIMES,
    FIELD(PROCESS, process_id),
    FIELD(AMOUNT, mpi_ns),
    FIELD(AMOUNT, calls),
    FIELD(AMOUNT, sent_bytes),
};
#undef ROW

#define ROW StoreMpiStep
static const EventField step[] = {
    TIMES,
    FIELD(THREAD, thread_id),
    FIELD(SITE, site_id),
    FIELD(AMOUNT, calls),
    FIELD(AMOUNT, gap_ns),
    FIELD(CHOICE, begins, 2),
    FIELD(CHOICE, ends, 2),
    FIELD(CHOICE, deed, STORE_DEEDS),
    BEFORE(start_ns, posted_ns),
    FIELD(SITE, posted_site_id, .is_optional = true),
    FIELD(SMALL, peer),
    FIELD(SMALL, tag),
    FIELD(WORD, communicator),
    FIELD(SERIAL, ordinal),
    FIELD(AMOUNT, sent_bytes),
    FIELD(AMOUNT, received_bytes),
};
#undef ROW

#define ROW StoreMpiMessage
static const EventField message[] = {
    TIMES,
    FIELD(THREAD, from_thread_id),
    FIELD(THREAD, to_thread_id),
    FIELD(SITE, send_site_id),
    FIELD(SITE, receive_site_id),
    FIELD(SMALL, tag),
    FIELD(AMOUNT, bytes),
};
#undef ROW

#define ROW StoreMpiWait
static const EventField wait[] = {
    TIMES,
    FIELD(THREAD, thread_id),
    FIELD(SITE, site_id),
    FIELD(SITE, late_site_id),
    FIELD(CHOICE, pattern, STORE_MPI_PATTERNS),
};
#undef ROW

#define ROW StoreRegionSpan
static const EventField region_span[] = {
    TIMES,
    FIELD(THREAD, thread_id),
    FIELD(REGION, region_id),
    FIELD(WORD, value_bits),
};
#undef ROW

#define ROW StoreRegionStay
static const EventField region_stay[] = {
    TIMES,
    FIELD(THREAD, thread_id),
    FIELD(REGION, region_id),
};
#undef ROW

#define LAYOUT(Row, fields) sizeof(Row), G_N_ELEMENTS(fields), fields

const PlainLayout *plain_layout(EventKind kind)
{
    static const PlainLayout layouts[EVENT_KINDS] = {
        [EVENTS_NODE_LOADS] = {LAYOUT(StoreNodeLoad, node_load)},
        [EVENTS_MPI_SLICES] = {LAYOUT(StoreMpiSlice, slice)},
        [EVENTS_MPI_STEPS] = {LAYOUT(StoreMpiStep, step)},
        [EVENTS_MPI_MESSAGES] = {LAYOUT(StoreMpiMessage, message)},
        [EVENTS_MPI_WAITS] = {LAYOUT(StoreMpiWait, wait)},
        [EVENTS_REGION_SPANS] = {LAYOUT(StoreRegionSpan, region_span)},
        [EVENTS_REGION_STAYS] = {LAYOUT(StoreRegionStay, region_stay)},
    };
    return layouts[kind].fields ? &layouts[kind] : NULL;
}

/* Some rows, few enough to stay in the nearest cache while each column passes over them. */
typedef struct {
    char *first;
    char *end;
    size_t row_size;
} Slab;

enum {
    SLAB_ROWS = 128,
};

#define FOR_EACH_IN(slab) for (char *row = (slab).first; row < (slab).end; row += (slab).row_size)

typedef struct {
    uint8_t *bytes;
    uint8_t *end;
    uint64_t last; /* for differences */
} Column;

static void tame_times(EventField end, EventField start, Slab slab)
{
    FOR_EACH_IN (slab) {
        int64_t end_ns = ROW_MEMBER(int64_t, end) = store_tame(ROW_MEMBER(int64_t, end));
        ROW_MEMBER(int64_t, start) = CLAMP(ROW_MEMBER(int64_t, start), 0, end_ns);
    }
}

static uint64_t difference_from(uint64_t *last, uint64_t value)
{
    uint64_t difference = varint_zigzag(value - *last);
    *last = value;
    return difference;
}

static uint64_t time_before(int64_t later_ns, int64_t time_ns)
{
    return later_ns - CLAMP(time_ns, 0, later_ns);
}

static inline uint8_t *put(uint8_t *end, uint64_t number)
{
    *end = (uint8_t)number;
    return end + (G_LIKELY(number < 0x80) ? 1 : varint_encode(end, number));
}

static inline uint8_t *put_amount(uint8_t *end, int64_t amount)
{
    return G_LIKELY((uint64_t)amount < 0x80) ? put(end, amount) : put(end, store_tame(amount));
}

/* Brings each number within what can be read back, too. A loop for each type is twice as quick as
 * a choice for each number. All is passed by value, so that no store of a byte can change it. */
static Column put_column(EventField field, Slab slab, Column column)
{
#define PUT_EACH(put, number)                                                                      \
    FOR_EACH_IN (slab)                                                                             \
        column.end = put(column.end, number);                                                      \
    return column

    switch (field.type) {
    case FIELD_SERIAL:
        PUT_EACH(put, difference_from(&column.last, store_tame(ROW_MEMBER(int64_t, field))));
    case FIELD_EARLIER:
        PUT_EACH(put, time_before(G_STRUCT_MEMBER(int64_t, row, field.later),
                                  ROW_MEMBER(int64_t, field)));
    case FIELD_AMOUNT:
    case FIELD_LEVEL:
        PUT_EACH(put_amount, ROW_MEMBER(int64_t, field));
    case FIELD_WORD:
        PUT_EACH(put, difference_from(&column.last, ROW_MEMBER(uint64_t, field)));
    case FIELD_SMALL:
        PUT_EACH(put_amount, (int64_t)ROW_MEMBER(int32_t, field) - STORE_UNKNOWN);
    case FIELD_CHOICE:
        PUT_EACH(put, ROW_MEMBER(uint8_t, field) < field.choices ? ROW_MEMBER(uint8_t, field) : 0);
    default:
        PUT_EACH(put, ROW_MEMBER(uint32_t, field));
    }
}

GBytes *plain_encode(const PlainLayout *layout, GArray *rows)
{
    g_autofree Column *columns = g_new0(Column, layout->count);
    for (Column *column = columns; column < columns + layout->count; column++)
        column->end = column->bytes = g_malloc(((size_t)rows->len + 1) * VARINT_MAX_BYTES);
    columns[0].end = put(columns[0].end, rows->len);
    for (size_t at = 0, size = layout->row_size; at < rows->len; at += SLAB_ROWS) {
        Slab slab = {rows->data + at * size, rows->data + MIN(at + SLAB_ROWS, rows->len) * size,
                     size};
        tame_times(layout->fields[0], layout->fields[1], slab);
        for (size_t i = 0; i < layout->count; i++)
            columns[i] = put_column(layout->fields[i], slab, columns[i]);
    }
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
    for (Column *column = columns; column < columns + layout->count; column++)
        g_ptr_array_add(parts, g_byte_array_new_take(column->bytes, column->end - column->bytes));
    return store_compress((GByteArray **)parts->pdata, parts->len);
}

static inline uint64_t take(VarintCursor *cursor, uint64_t limit)
{
    return varint_at_most(cursor, varint_take(cursor), limit);
}

static inline uint64_t take_time_before(VarintCursor *cursor, uint64_t later_ns)
{
    return later_ns - take(cursor, later_ns);
}

/* The cursor is a copy, which no store to a row can change, so it stays in registers. */
static VarintCursor take_column(const PlainLayout *layout, EventField field, GArray *rows,
                                VarintCursor cursor)
{
#define TAKE_EACH(Type, value)                                                                     \
    FOR_EACH_ROW (layout, rows)                                                                    \
        ROW_MEMBER(Type, field) = (Type)(value);                                                   \
    return cursor

    uint64_t last = 0;
    switch (field.type) {
    case FIELD_SERIAL:
        TAKE_EACH(uint64_t, varint_take_difference(&cursor, &last, STORE_LARGEST_AMOUNT));
    case FIELD_EARLIER:
        TAKE_EACH(uint64_t, take_time_before(&cursor, G_STRUCT_MEMBER(uint64_t, row, field.later)));
    case FIELD_AMOUNT:
    case FIELD_LEVEL:
        TAKE_EACH(uint64_t, take(&cursor, STORE_LARGEST_AMOUNT));
    case FIELD_WORD:
        TAKE_EACH(uint64_t, varint_take_difference(&cursor, &last, UINT64_MAX));
    case FIELD_SMALL:
        TAKE_EACH(int32_t, take(&cursor, 1U << 31) - 1);
    case FIELD_CHOICE:
        TAKE_EACH(uint8_t, take(&cursor, field.choices - 1));
    default:
        TAKE_EACH(uint32_t, take(&cursor, UINT32_MAX));
    }
}

void plain_decode(const PlainLayout *layout, VarintCursor *cursor, GArray *rows)
{
    for (size_t i = 0; i < layout->count; i++)
        *cursor = take_column(layout, layout->fields[i], rows, *cursor);
}
