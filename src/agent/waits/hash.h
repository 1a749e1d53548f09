#pragma once

#include <stdint.h>

/* A number below 2 to the power of `bits`. */
static inline uint64_t hash_address(uint64_t address, int bits)
{
    return address * 0x9e3779b97f4a7c15 >> (64 - bits);
}
