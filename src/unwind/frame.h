/* The state of a walk at one frame, and the memory that it may read. */
#pragma once

#include "arch/arch.h"
#include "unwind/cursor.h"

/* The stack from address `start` on is at `bytes`: a copy, or the live stack itself. */
typedef struct StackReader {
    const uint8_t *bytes;
    uint64_t start;
    uint64_t size;
    /* Optional: reads a word elsewhere (another stack, say), without faulting. */
    bool (*read_elsewhere)(struct StackReader *self, uint64_t address, uint64_t *word);
    bool ran_out; /* a word outside `bytes` was wanted, and there is no way to get it */
    /* Optional: the return addresses that the kernel found by frame pointers, on whichever stack,
     * and where the record of the first lies. */
    Span chain;
    uint64_t chain_record;
} StackReader;

typedef struct {
    Registers registers;
    RegisterSet known; /* those whose value is right; the stack pointer is at worst too low */
    bool in_call;      /* the program counter is a return address, not an interrupted instruction */
} FrameState;

#define ALL_REGISTERS (((RegisterSet)1 << ARCH_REGISTER_COUNT) - 1)

static inline RegisterSet register_bit(uint64_t number)
{
    return number < ARCH_REGISTER_COUNT ? (RegisterSet)1 << number : 0;
}

static inline bool frame_register(const FrameState *frame, uint64_t number, uint64_t *value)
{
    if (!(frame->known & register_bit(number)))
        return false;
    *value = frame->registers.value[number];
    return true;
}

static inline bool stack_read(StackReader *stack, uint64_t address, uint64_t *word)
{
    uint64_t offset = address - stack->start;
    if (offset < stack->size && stack->size - offset >= ARCH_WORD_SIZE) {
        *word = 0;
        __builtin_memcpy(word, stack->bytes + offset, ARCH_WORD_SIZE);
        return true;
    }
    if (stack->read_elsewhere)
        return stack->read_elsewhere(stack, address, word);
    stack->ran_out = true;
    return false;
}
