/* Multiplicative hashing, for the tables that a signal handler may use. */
#pragma once

#include <stdint.h>

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

/* A number below 2 to the power of `bits`. */
static inline __attribute__((always_inline)) uint64_t hash_bits(uint64_t word, int bits)
{
    return word * GOLDEN_RATIO >> (64 - bits);
}
