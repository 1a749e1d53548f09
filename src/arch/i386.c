#include "arch/arch.h"

void arch_registers_from_context(const ucontext_t *context, Registers *out)
{
    static const uint8_t source[] = {REG_EAX, REG_ECX, REG_EDX, REG_EBX, REG_ESP,
                                     REG_EBP, REG_ESI, REG_EDI, REG_EIP};
    for (size_t i = 0; i < ARCH_REGISTER_COUNT; i++)
        out->value[i] = i < sizeof source ? (uint32_t)context->uc_mcontext.gregs[source[i]] : 0;
}
