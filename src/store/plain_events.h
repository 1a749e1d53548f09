/* Timed rows that a list of their fields describes: for packing them, and for checking them. */
#pragma once

#include "store/events.h"
#include "store/varint.h"

typedef enum {
    FIELD_END,     /* an int64_t; it comes first */
    FIELD_EARLIER, /* an int64_t time up to the end */
    FIELD_AMOUNT,  /* an int64_t that views may add up */
    FIELD_LEVEL,   /* one that they do not */
    FIELD_WORD,    /* any uint64_t */
    FIELD_SMALL,   /* an int32_t, or STORE_UNKNOWN */
    FIELD_CHOICE,  /* a uint8_t below `choices` */
    FIELD_PROCESS, /* the rest are ids */
    FIELD_THREAD,
    FIELD_NODE,
    FIELD_SITE,
} FieldType;

typedef struct {
    FieldType type;
    size_t offset;
    uint8_t choices;
    bool is_optional; /* an id that may be 0 */
} EventField;

typedef struct {
    size_t row_size;
    size_t count;
    const EventField *fields; /* the second is the start */
} PlainLayout;

/* NULL for a kind that has code of its own. */
const PlainLayout *plain_layout(EventKind kind);

/* Brings each field within what can be read back. */
void plain_tame(const PlainLayout *layout, void *row);

void plain_pack(const PlainLayout *layout, const void *row, uint64_t *numbers);
void plain_unpack(const PlainLayout *layout, VarintCursor *cursor, const uint64_t *numbers,
                  void *row);
