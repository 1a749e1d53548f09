/* Picks AArch64 instructions apart: just enough to step over them inside a signal handler. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    A64_SIZE = 4,
    A64_UNDEFINED = 0,
};

/* A64_UNDEFINED outside `code`, also for an offset that has wrapped below zero. */
static inline uint32_t a64_at(const uint8_t *code, size_t size, size_t offset)
{
    uint32_t instruction = A64_UNDEFINED;
    if (offset < size && size - offset >= A64_SIZE && offset % A64_SIZE == 0)
        __builtin_memcpy(&instruction, code + offset, A64_SIZE);
    return instruction;
}

static inline uint32_t a64_field(uint32_t instruction, unsigned lowest, unsigned width)
{
    return instruction >> lowest & ((1U << width) - 1);
}

static inline int64_t a64_signed_field(uint32_t instruction, unsigned lowest, unsigned width)
{
    return (int32_t)(instruction << (32 - lowest - width)) >> (32 - width);
}

static inline bool a64_is_direct_jump(uint32_t instruction)
{
    return (instruction & 0xfc000000) == 0x14000000;
}

static inline bool a64_is_direct_call(uint32_t instruction)
{
    return (instruction & 0xfc000000) == 0x94000000;
}

/* How far either of the two goes, from its own address. */
static inline int64_t a64_distance(uint32_t instruction)
{
    return a64_signed_field(instruction, 0, 26) * A64_SIZE;
}

/* BL, BLR, and the forms of BLR that authenticate their target. */
static inline bool a64_is_call(uint32_t instruction)
{
    return a64_is_direct_call(instruction) || (instruction & 0xfefff000) == 0xd63f0000;
}

/* A call, a return, or a jump with no condition. */
static inline bool a64_ends_stretch(uint32_t instruction)
{
    return (instruction & 0x7c000000) == 0x14000000 || (instruction & 0xfe000000) == 0xd6000000;
}

/* Whether the instruction at `offset` is the jump that ends a linker's stub or veneer. */
bool a64_ends_stub(const uint8_t *code, size_t size, size_t offset);
