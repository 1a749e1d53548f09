/* Bounds-checked reading of little-endian data.
 * A read past the end gives zero or NULL and sets `failed`, so callers check once, afterwards. */
#pragma once

#include "symbols/image.h"

#include <string.h>

typedef struct {
    const uint8_t *at;
    size_t left;
    bool failed;
} Cursor;

static inline const uint8_t *cursor_take(Cursor *cursor, uint64_t size)
{
    if (size > cursor->left || !cursor->at) {
        *cursor = (Cursor){.failed = true};
        return NULL;
    }
    const uint8_t *taken = cursor->at;
    cursor->at += size;
    cursor->left -= size;
    return taken;
}

static inline Cursor cursor_at(ImageSpan span, uint64_t offset)
{
    Cursor cursor = {.at = span.bytes, .left = span.size};
    cursor_take(&cursor, offset);
    return cursor;
}

/* Moves past the next `size` bytes, and returns a cursor over only those. */
static inline Cursor cursor_split(Cursor *cursor, uint64_t size)
{
    const uint8_t *part = cursor_take(cursor, size);
    return part ? (Cursor){.at = part, .left = size} : *cursor;
}

static inline void cursor_copy(Cursor *cursor, void *to, size_t size)
{
    const uint8_t *from = cursor_take(cursor, size);
    if (from)
        memcpy(to, from, size);
    else
        memset(to, 0, size);
}

/* An unsigned integer of `size` bytes, at most 8. */
static inline uint64_t cursor_uint(Cursor *cursor, size_t size)
{
    uint64_t value = 0;
    cursor_copy(cursor, &value, MIN(size, sizeof value));
    return GUINT64_FROM_LE(value);
}

static inline uint64_t cursor_leb128(Cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0;
    uint64_t byte = 0;
    do {
        byte = cursor_uint(cursor, 1);
        if (shift < 64) {
            value |= (byte & 0x7f) << shift;
            shift += 7;
        }
    } while (byte & 0x80);
    if (is_signed && shift < 64 && (byte & 0x40))
        value |= UINT64_MAX << shift;
    return value;
}

static inline uint64_t cursor_uleb(Cursor *cursor)
{
    return cursor_leb128(cursor, false);
}

static inline const char *cursor_string(Cursor *cursor)
{
    size_t length = cursor->at ? strnlen((const char *)cursor->at, cursor->left) : 0;
    return (const char *)cursor_take(cursor, length + 1);
}

/* The string at `offset` of a string table, or NULL if it does not end within it. */
static inline const char *span_string(ImageSpan table, uint64_t offset)
{
    Cursor cursor = cursor_at(table, offset);
    return cursor_string(&cursor);
}
