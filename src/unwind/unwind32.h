/* The recorder's unwinder for 32-bit code: the same sources, compiled a second time. */
#pragma once

#include "unwind/unwind.h"

/* As unwind_stack, for a thread whose registers have the 32-bit ABI. They are numbered as the
 * recorder's own are. Where Dwell does not know such code, it gives just the innermost frame. */
UnwindResult unwind_stack_32(Unwinder *unwinder, const Registers *start, StackReader *stack,
                             CodeLocation *frames, size_t capacity);
