/* A frame in the kernel, as a CodeLocation. Which of the kernel's modules it is in, only the namer
 * finds out; until then it has its run-time address, which must never reach the result. */
#pragma once

#include "unwind/module.h"

/* No user's address has this bit. All of the kernel's code lies in the last 2^48 bytes, so the bits
 * between are free to tell apart the code that had one address at different times. */
#define LOCATION_IN_KERNEL (1ULL << 62)
#define KERNEL_ADDRESS_BITS 48
#define KERNEL_ADDRESS_MASK ((1ULL << KERNEL_ADDRESS_BITS) - 1)

static inline bool is_kernel_address(uint64_t address)
{
    return address >= ~KERNEL_ADDRESS_MASK;
}

static inline CodeLocation kernel_location_make(uint64_t address, uint8_t generation)
{
    return LOCATION_IN_KERNEL | (uint64_t)generation << KERNEL_ADDRESS_BITS |
           (address & KERNEL_ADDRESS_MASK);
}

static inline bool location_is_in_kernel(CodeLocation location)
{
    return (location & (LOCATION_IN_MODULE | LOCATION_IN_KERNEL)) == LOCATION_IN_KERNEL;
}

static inline uint64_t kernel_location_address(CodeLocation location)
{
    return location | ~KERNEL_ADDRESS_MASK;
}
