#include "store/plain_events.h"

#include "store/format.h"

/* The order of the fields is part of the format. */
#define FIELD(type, name, ...)                                                                     \
    {                                                                                              \
        FIELD_##type, offsetof(ROW, name), __VA_ARGS__                                             \
    }
#define TIMES FIELD(END, end_ns), FIELD(EARLIER, start_ns)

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
    FIELD(EARLIER, posted_ns),
    FIELD(SITE, posted_site_id, .is_optional = true),
    FIELD(SMALL, peer),
    FIELD(SMALL, tag),
    FIELD(WORD, communicator),
    FIELD(LEVEL, ordinal),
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

#define MEMBER(Type) G_STRUCT_MEMBER(Type, row, field->offset)

void plain_tame(const PlainLayout *layout, void *row)
{
    int64_t end_ns = 0;
    for (const EventField *field = layout->fields; field < layout->fields + layout->count;
         field++) {
        if (field->type <= FIELD_LEVEL)
            MEMBER(int64_t) = store_tame(MEMBER(int64_t));
        if (field->type == FIELD_END)
            end_ns = MEMBER(int64_t);
        else if (field->type == FIELD_EARLIER)
            MEMBER(int64_t) = MIN(MEMBER(int64_t), end_ns);
        else if (field->type == FIELD_SMALL)
            MEMBER(int32_t) = MAX(MEMBER(int32_t), STORE_UNKNOWN);
        else if (field->type == FIELD_CHOICE && MEMBER(uint8_t) >= field->choices)
            MEMBER(uint8_t) = 0;
    }
}

void plain_pack(const PlainLayout *layout, const void *row, uint64_t *numbers)
{
    for (size_t i = 0; i < layout->count; i++) {
        const EventField *field = &layout->fields[i];
        if (field->type == FIELD_EARLIER)
            numbers[i] = numbers[0] - MEMBER(uint64_t);
        else if (field->type <= FIELD_WORD)
            numbers[i] = MEMBER(uint64_t);
        else if (field->type == FIELD_SMALL)
            numbers[i] = (int64_t)MEMBER(int32_t) - STORE_UNKNOWN;
        else
            numbers[i] = field->type == FIELD_CHOICE ? MEMBER(uint8_t) : MEMBER(uint32_t);
    }
}

void plain_unpack(const PlainLayout *layout, VarintCursor *cursor, const uint64_t *numbers,
                  void *row)
{
    for (size_t i = 0; i < layout->count; i++) {
        const EventField *field = &layout->fields[i];
        if (field->type == FIELD_EARLIER)
            MEMBER(uint64_t) = numbers[0] - varint_at_most(cursor, numbers[i], numbers[0]);
        else if (field->type <= FIELD_LEVEL)
            MEMBER(uint64_t) = varint_at_most(cursor, numbers[i], STORE_LARGEST_AMOUNT);
        else if (field->type == FIELD_WORD)
            MEMBER(uint64_t) = numbers[i];
        else if (field->type == FIELD_SMALL)
            MEMBER(int32_t) = (int32_t)(varint_at_most(cursor, numbers[i], 1U << 31) - 1);
        else if (field->type == FIELD_CHOICE)
            MEMBER(uint8_t) = varint_at_most(cursor, numbers[i], field->choices - 1);
        else
            MEMBER(uint32_t) = varint_at_most(cursor, numbers[i], UINT32_MAX);
    }
}
