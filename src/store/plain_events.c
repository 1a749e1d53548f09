#include "store/plain_events.h"

#include "store/compress.h"
#include "store/format.h"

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

#define LAYOUT(Row, fields) sizeof(Row), G_N_ELEMENTS(fields), fields

const PlainLayout *plain_layout(EventKind kind)
{
    static const PlainLayout layouts[EVENT_KINDS] = {
        [EVENTS_NODE_LOADS] = {LAYOUT(StoreNodeLoad, node_load)},
        [EVENTS_MPI_SLICES] = {LAYOUT(StoreMpiSlice, slice)},
        [EVENTS_MPI_STEPS] = {LAYOUT(StoreMpiStep, step)},
        [EVENTS_MPI_MESSAGES] = {LAYOUT(StoreMpiMessage, message)},
        [EVENTS_MPI_WAITS] = {LAYOUT(StoreMpiWait, wait)},
    };
    return layouts[kind].fields ? &layouts[kind] : NULL;
}

#define MEMBER(Type, field) G_STRUCT_MEMBER(Type, row, (field)->offset)
#define FOR_EACH_ROW(layout, rows)                                                                 \
    for (char *row = (rows)->data, *end = row + (rows)->len * (layout)->row_size; row < end;       \
         row += (layout)->row_size)

void plain_tame_times(const PlainLayout *layout, void *row)
{
    int64_t *end_ns = &MEMBER(int64_t, &layout->fields[0]);
    int64_t *start_ns = &MEMBER(int64_t, &layout->fields[1]);
    *end_ns = store_tame(*end_ns);
    *start_ns = CLAMP(*start_ns, 0, *end_ns);
}

static uint64_t difference_from(uint64_t *last, uint64_t value)
{
    uint64_t difference = varint_zigzag(value - *last);
    *last = value;
    return difference;
}

/* Brings the field within what can be read back, too. */
static inline uint64_t pack(const EventField *field, const char *row, uint64_t *last)
{
    switch (field->type) {
    case FIELD_SERIAL:
        return difference_from(last, store_tame(MEMBER(int64_t, field)));
    case FIELD_EARLIER: {
        int64_t later_ns = G_STRUCT_MEMBER(int64_t, row, field->later);
        return later_ns - CLAMP(MEMBER(int64_t, field), 0, later_ns);
    }
    case FIELD_AMOUNT:
    case FIELD_LEVEL:
        return store_tame(MEMBER(int64_t, field));
    case FIELD_WORD:
        return difference_from(last, MEMBER(uint64_t, field));
    case FIELD_SMALL:
        return (int64_t)MAX(MEMBER(int32_t, field), STORE_UNKNOWN) - STORE_UNKNOWN;
    case FIELD_CHOICE:
        return MEMBER(uint8_t, field) < field->choices ? MEMBER(uint8_t, field) : 0;
    default:
        return MEMBER(uint32_t, field);
    }
}

GBytes *plain_encode(const PlainLayout *layout, const GArray *rows)
{
    g_autoptr(GPtrArray) columns =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
    for (size_t i = 0; i < layout->count; i++) {
        const EventField field = layout->fields[i];
        uint8_t *bytes = g_malloc(((size_t)rows->len + 1) * VARINT_MAX_BYTES);
        size_t length = i == 0 ? varint_encode(bytes, rows->len) : 0;
        uint64_t last = 0;
        FOR_EACH_ROW (layout, rows)
            length += varint_encode(bytes + length, pack(&field, row, &last));
        g_ptr_array_add(columns, g_byte_array_new_take(bytes, length));
    }
    return store_compress((GByteArray **)columns->pdata, columns->len);
}

static inline void unpack(const EventField *field, VarintCursor *cursor, char *row, uint64_t *last)
{
    uint64_t number = varint_take(cursor);
    switch (field->type) {
    case FIELD_SERIAL:
        *last += varint_unzigzag(number);
        MEMBER(uint64_t, field) = varint_at_most(cursor, *last, STORE_LARGEST_AMOUNT);
        break;
    case FIELD_EARLIER: {
        uint64_t later_ns = G_STRUCT_MEMBER(uint64_t, row, field->later);
        MEMBER(uint64_t, field) = later_ns - varint_at_most(cursor, number, later_ns);
        break;
    }
    case FIELD_AMOUNT:
    case FIELD_LEVEL:
        MEMBER(uint64_t, field) = varint_at_most(cursor, number, STORE_LARGEST_AMOUNT);
        break;
    case FIELD_WORD:
        MEMBER(uint64_t, field) = *last += varint_unzigzag(number);
        break;
    case FIELD_SMALL:
        MEMBER(int32_t, field) = (int32_t)(varint_at_most(cursor, number, 1U << 31) - 1);
        break;
    case FIELD_CHOICE:
        MEMBER(uint8_t, field) = varint_at_most(cursor, number, field->choices - 1);
        break;
    default:
        MEMBER(uint32_t, field) = varint_at_most(cursor, number, UINT32_MAX);
    }
}

void plain_decode(const PlainLayout *layout, VarintCursor *cursor, GArray *rows)
{
    VarintCursor own = *cursor; /* which no store to a row can change, so it stays in registers */
    for (size_t i = 0; i < layout->count; i++) {
        const EventField field = layout->fields[i];
        uint64_t last = 0;
        FOR_EACH_ROW (layout, rows)
            unpack(&field, &own, row, &last);
    }
    *cursor = own;
}
