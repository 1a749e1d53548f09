/* Reads little-endian ELF and DWARF data within bounds. A read past the end gives zeros or NULL
 * and marks the cursor as failed for good, so one check after several reads is enough. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Part of a module, and the link-time address of its first byte. */
typedef struct {
    const uint8_t *bytes;
    size_t size;
    uint64_t address;
} Span;

typedef struct {
    Span rest;
    bool failed;
} Cursor;

static inline bool span_holds(Span span, uint64_t address)
{
    return address - span.address < span.size;
}

static inline void cursor_fail(Cursor *cursor)
{
    cursor->failed = true;
    cursor->rest.size = 0;
}

/* Takes `size` bytes off the front, as a cursor of their own. */
static inline Cursor cursor_split(Cursor *cursor, uint64_t size)
{
    if (size > cursor->rest.size) {
        cursor_fail(cursor);
        return *cursor;
    }
    Cursor front = {{cursor->rest.bytes, size, cursor->rest.address}, cursor->failed};
    if (size > 0)
        cursor->rest =
            (Span){front.rest.bytes + size, cursor->rest.size - size, front.rest.address + size};
    return front;
}

static inline Cursor cursor_from(Span span, uint64_t offset)
{
    Cursor cursor = {.rest = span};
    cursor_split(&cursor, offset);
    return cursor;
}

static inline Cursor cursor_at(Span span, uint64_t address)
{
    return cursor_from(span, address - span.address);
}

static inline const uint8_t *cursor_take(Cursor *cursor, uint64_t size)
{
    Cursor taken = cursor_split(cursor, size);
    return taken.failed ? NULL : taken.rest.bytes;
}

static inline void cursor_copy(Cursor *cursor, void *to, size_t size)
{
    const uint8_t *from = cursor_take(cursor, size);
    if (from)
        memcpy(to, from, size);
    else
        memset(to, 0, size);
}

/* `size` is at most 8. */
static inline uint64_t cursor_unsigned(Cursor *cursor, size_t size)
{
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the bytes are copied as they are");
    uint64_t value = 0;
    cursor_copy(cursor, &value, size < sizeof value ? size : sizeof value);
    return value;
}

static inline int64_t sign_extend(uint64_t value, unsigned bits)
{
    return bits >= 64 ? (int64_t)value : (int64_t)(value << (64 - bits)) >> (64 - bits);
}

static inline int64_t cursor_signed(Cursor *cursor, unsigned size)
{
    return sign_extend(cursor_unsigned(cursor, size), 8 * size);
}

static inline uint8_t cursor_byte(Cursor *cursor)
{
    return (uint8_t)cursor_unsigned(cursor, 1);
}

static inline uint64_t cursor_leb128(Cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned bits = 7; bits <= 70; bits += 7) {
        uint8_t byte = cursor_byte(cursor);
        value |= (uint64_t)(byte & 0x7f) << (bits - 7);
        if (!(byte & 0x80))
            return is_signed ? (uint64_t)sign_extend(value, bits) : value;
    }
    cursor_fail(cursor);
    return 0;
}

static inline uint64_t cursor_uleb(Cursor *cursor)
{
    return cursor_leb128(cursor, false);
}

/* In two's complement, so that sums and products of hostile values wrap harmlessly. */
static inline uint64_t cursor_sleb(Cursor *cursor)
{
    return cursor_leb128(cursor, true);
}

static inline const char *cursor_string(Cursor *cursor)
{
    size_t length =
        cursor->rest.size ? strnlen((const char *)cursor->rest.bytes, cursor->rest.size) : 0;
    return (const char *)cursor_take(cursor, length + 1);
}

/* The string at `offset` of a string table, or NULL if it does not end within it. */
static inline const char *span_string(Span table, uint64_t offset)
{
    Cursor cursor = cursor_from(table, offset);
    return cursor_string(&cursor);
}
