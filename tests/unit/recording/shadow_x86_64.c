#include <sys/user.h>

#include "shadow_stack.h"

enum {
    LONGEST_INSTRUCTION = 15,
    LONGEST_PUSH = 2,
    RETURN_INSTRUCTION = 0xc3, /* or 0xc2, with arguments */
    SYSCALL_INSTRUCTION = 0x050f,
    SYSENTER_INSTRUCTION = 0x340f,
    INT_80_INSTRUCTION = 0x80cd,
};

Registers shadow_read_registers(pid_t pid)
{
    struct user_regs_struct r;
    ptrace(PTRACE_GETREGS, pid, NULL, &r);
    return (Registers){{r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10,
                        r.r11, r.r12, r.r13, r.r14, r.r15, r.rip}};
}

static bool is_system_call(uint16_t bytes)
{
    return bytes == SYSCALL_INSTRUCTION || bytes == SYSENTER_INSTRUCTION ||
           bytes == INT_80_INSTRUCTION;
}

bool shadow_follow_step(GArray *shadow, pid_t pid, const Registers *before, const Registers *after,
                        bool entered_handler)
{
    uint64_t old_pc = before->value[ARCH_PROGRAM_COUNTER];
    uint64_t old_sp = before->value[ARCH_STACK_POINTER];
    uint64_t sp = after->value[ARCH_STACK_POINTER];
    /* A function may pop its return address, to push it again or jump to it. */
    bool runs_on = after->value[ARCH_PROGRAM_COUNTER] - old_pc <= LONGEST_INSTRUCTION &&
                   ((uint8_t)shadow_peek(pid, old_pc) | 1) != RETURN_INSTRUCTION;
    while (!runs_on && shadow_pop(shadow, sp))
        continue;

    if (entered_handler)
        shadow_push(shadow, old_sp - 1, old_pc);
    unsigned word = shadow_word_size(after);
    uint64_t top = entered_handler || sp == old_sp - word ? shadow_peek(pid, sp) : 0;
    top &= UINT64_MAX >> (64 - 8 * word);
    /* A register that is pushed may hold a nearby address too. */
    uint64_t pc = after->value[ARCH_PROGRAM_COUNTER];
    bool called = top - old_pc - 1 < LONGEST_INSTRUCTION && pc != top && pc - old_pc > LONGEST_PUSH;
    if (entered_handler || called)
        shadow_push(shadow, sp, top - 1);
    /* Only some kernels' 32-bit vDSO has a byte before the code that a handler returns to. */
    if (entered_handler && word == 4)
        g_array_index(shadow, ShadowFrame, shadow->len - 1).slack = 1;
    return before->value[0] != after->value[0] &&
           is_system_call((uint16_t)shadow_peek(pid, old_pc));
}
