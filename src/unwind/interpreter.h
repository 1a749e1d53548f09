/* In HotSpot's interpreter, the program counter says nothing of which method runs. The frame does:
 * below its record lie the caller's stack pointer, a saved one of its own, and the method. */
#pragma once

#include "unwind/frame.h"
#include "wire/interpreter.h"

/* The frame's location: its method's, or else `plain`. */
static inline uint64_t interpreted_location(const FrameState *frame, const StackReader *stack,
                                            uint64_t plain)
{
    enum {
        WIDEST = 65536 * 8, /* a word for each local variable */
    };
    StackReader reader = *stack;
    reader.read_elsewhere = NULL;
    uint64_t record = 0;
    uint64_t callers_top = 0;
    uint64_t method = 0;
    bool is_built = ARCH_WORD_SIZE == 8 && frame_register(frame, ARCH_FRAME_POINTER, &record) &&
                    record - 24 >= frame->registers.value[ARCH_STACK_POINTER] &&
                    stack_read(&reader, record - 8, &callers_top) &&
                    callers_top - record <= WIDEST && stack_read(&reader, record - 24, &method);
    return is_built && method < WIRE_METHODS_SIZE ? WIRE_METHODS_START + method : plain;
}
