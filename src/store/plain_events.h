/* Timed rows that a list of their fields describes: for packing them, and for checking them. */
#pragma once

#include "store/events.h"
#include "store/varint.h"

typedef enum {
    FIELD_SERIAL,  /* an int64_t, stored as its difference from the previous row's */
    FIELD_EARLIER, /* an int64_t time up to a `later` one, whose field comes before it */
    FIELD_AMOUNT,  /* an int64_t that views may add up */
    FIELD_LEVEL,   /* one that they do not */
    FIELD_WORD,    /* any uint64_t, stored as a difference too */
    FIELD_SMALL,   /* an int32_t, or STORE_UNKNOWN */
    FIELD_CHOICE,  /* a uint8_t below `choices` */
    FIELD_PROCESS, /* the rest are ids */
    FIELD_THREAD,
    FIELD_NODE,
    FIELD_SITE,
    FIELD_REGION,
} FieldType;

typedef struct {
    FieldType type;
    size_t offset;
    uint8_t choices;
    size_t later;
    bool is_optional; /* an id that may be 0 */
} EventField;

typedef struct {
    size_t row_size;
    size_t count;
    const EventField *fields; /* the first two are the end and the start */
} PlainLayout;

/* NULL for a kind that has code of its own. */
const PlainLayout *plain_layout(EventKind kind);

/* A loop in which `row` is each of a GArray's. */
#define FOR_EACH_ROW(layout, rows)                                                                 \
    for (char *row = (rows)->data, *end = row + (rows)->len * (layout)->row_size; row < end;       \
         row += (layout)->row_size)
#define ROW_MEMBER(Type, field) G_STRUCT_MEMBER(Type, row, (field).offset)

/* First brings the rows' starts and ends into order and within range. */
GBytes *plain_encode(const PlainLayout *layout, GArray *rows);

/* Fills `rows` from a block's columns. */
void plain_decode(const PlainLayout *layout, VarintCursor *cursor, GArray *rows);
