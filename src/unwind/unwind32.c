#include "unwind/unwind32.h"

UnwindResult unwind_stack_32(Unwinder *unwinder, const Registers *start, StackReader *stack,
                             CodeLocation *frames, size_t capacity)
{
#ifdef ARCH_UNWINDS_I386
    /* x86-64's DWARF numbers for ax, cx, dx, bx, sp, bp, si, di and ip. */
    static const uint8_t source[] = {0, 2, 1, 3, 7, 6, 4, 5, 16};
    Registers registers = {0};
    for (size_t i = 0; i < sizeof source; i++)
        registers.value[i] = (uint32_t)start->value[source[i]];
    return unwind_stack(unwinder, &registers, stack, frames, capacity);
#else
    stack->size = 0;
    return unwind_stack(unwinder, start, stack, frames, capacity);
#endif
}
