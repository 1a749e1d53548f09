#include "arch/arch.h"

void arch_registers_from_context(const ucontext_t *context, Registers *out)
{
    static const uint8_t source[ARCH_REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
    };
    for (size_t i = 0; i < ARCH_REGISTER_COUNT; i++)
        out->value[i] = (uint64_t)context->uc_mcontext.gregs[source[i]];
}

void arch_registers_from_perf(const uint64_t *sampled, Registers *out)
{
    /* The kernel's order is ax, bx, cx, dx, si, di, bp, sp, ip, r8 to r15. */
    static const uint8_t source[ARCH_REGISTER_COUNT] = {0,  3,  2,  1,  4,  5,  6,  7, 9,
                                                        10, 11, 12, 13, 14, 15, 16, 8};
    for (size_t i = 0; i < ARCH_REGISTER_COUNT; i++)
        out->value[i] = sampled[source[i]];
}
