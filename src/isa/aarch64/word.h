/* The fields of an AArch64 instruction, and its registers as members of a set. */
#pragma once

#include "store/code_rows.h"

enum {
    WORD_BYTES = 4,
    FRAME_POINTER = 29,
    LINK_REGISTER = 30,
    STACK_OR_ZERO = 31, /* which of the two depends on the instruction; neither is in a set */
};

static inline uint32_t bits(uint32_t word, unsigned high, unsigned low)
{
    return word >> low & ((UINT32_C(2) << (high - low)) - 1);
}

static inline bool bit(uint32_t word, unsigned at)
{
    return word >> at & 1;
}

static inline int32_t signed_bits(uint32_t word, unsigned high, unsigned low)
{
    return (int32_t)(word << (31 - high)) >> (31 - high + low);
}

static inline bool matches(uint32_t word, uint32_t mask, uint32_t value)
{
    return (word & mask) == value;
}

static inline bool is_sve(uint32_t word)
{
    return matches(word, 0x1e000000, 0x04000000);
}

/* Where the numbers of registers begin: the destination, and the sources n, a and m. */
typedef enum {
    RD = 0,
    RN = 5,
    RA = 10,
    RM = 16
} RegisterField;

static inline unsigned register_at(uint32_t word, RegisterField field)
{
    return bits(word, field + 4, field);
}

static inline uint64_t general(uint32_t word, RegisterField field)
{
    return UINT64_C(1) << register_at(word, field) & ~STORE_REGISTER_FLAGS;
}

static inline uint64_t vector(uint32_t word, RegisterField field)
{
    return UINT64_C(1) << (STORE_FIRST_VECTOR_REGISTER + register_at(word, field));
}
