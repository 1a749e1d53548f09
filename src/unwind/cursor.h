/* Reads little-endian DWARF data within bounds. A read past the end gives zeros and marks the
 * cursor as failed for good, so one check after several reads is enough. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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

static inline Cursor cursor_at(Span span, uint64_t address)
{
    Cursor cursor = {.rest = span};
    cursor_split(&cursor, address - span.address);
    return cursor;
}

static inline uint64_t cursor_unsigned(Cursor *cursor, unsigned size)
{
    Span field = cursor_split(cursor, size).rest;
    uint64_t value = 0;
    for (size_t i = 0; i < field.size; i++)
        value |= (uint64_t)field.bytes[i] << (8 * i);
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
