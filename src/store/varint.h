/* The LEB128 numbers of a block. A cursor that meets damage notes it, and gives safe values. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define VARINT_MAX_BYTES 10

typedef struct {
    const uint8_t *next;
    size_t left;
    bool damaged;
} VarintCursor;

/* Returns how many bytes it took. */
static inline unsigned varint_encode(uint8_t bytes[VARINT_MAX_BYTES], uint64_t value)
{
    unsigned length = 0;
    for (; value >= 0x80; value >>= 7)
        bytes[length++] = (uint8_t)(value | 0x80);
    bytes[length++] = (uint8_t)value;
    return length;
}

static inline void varint_put(GByteArray *column, uint64_t value)
{
    uint8_t bytes[VARINT_MAX_BYTES];
    g_byte_array_append(column, bytes, varint_encode(bytes, value));
}

static inline uint64_t varint_take(VarintCursor *cursor)
{
    if (G_LIKELY(cursor->left > 0 && *cursor->next < 0x80)) {
        cursor->left--;
        return *cursor->next++;
    }
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && cursor->left > 0; shift += 7) {
        uint8_t byte = *cursor->next++;
        cursor->left--;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor->damaged = true;
    return 0;
}

/* Folds the sign of a difference into its lowest bit. */
static inline uint64_t varint_zigzag(uint64_t difference)
{
    return (difference << 1) ^ -(difference >> 63);
}

static inline uint64_t varint_unzigzag(uint64_t zigzag)
{
    return (zigzag >> 1) ^ -(zigzag & 1);
}

static inline void varint_put_difference(GByteArray *column, uint64_t *last, uint64_t value)
{
    varint_put(column, varint_zigzag(value - *last));
    *last = value;
}

static inline uint64_t varint_at_most(VarintCursor *cursor, uint64_t value, uint64_t limit)
{
    cursor->damaged |= value > limit;
    return MIN(value, limit);
}

static inline uint64_t varint_take_difference(VarintCursor *cursor, uint64_t *last, uint64_t limit)
{
    *last += varint_unzigzag(varint_take(cursor));
    return varint_at_most(cursor, *last, limit);
}
