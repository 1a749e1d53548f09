#include <sys/uio.h>
#include <sys/user.h>

#include "arch/aarch64_decode.h"
#include "shadow_stack.h"

#define SYSTEM_CALL 0xd4000001U
#define JUMP_TO_LINK_REGISTER 0xd61f03c0U /* as longjmp ends */

Registers shadow_read_registers(pid_t pid)
{
    struct user_regs_struct raw;
    Registers registers;
    ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &(struct iovec){&raw, sizeof raw});
    memcpy(&registers, &raw, sizeof registers);
    return registers;
}

/* A step breaks the reservation of a load-exclusive, so the store would fail and be tried for ever.
 * The program has one thread, so the store can be done for it. */
static void complete_exclusive_store(pid_t pid, const Registers *stopped)
{
    uint32_t instruction = (uint32_t)shadow_peek(pid, stopped->value[ARCH_PROGRAM_COUNTER]);
    if ((instruction & 0x3fe00000) != 0x08000000) /* stxr or stlxr, of one register */
        return;
    struct user_regs_struct raw;
    struct iovec whole = {&raw, sizeof raw};
    ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &whole);
    unsigned source = a64_field(instruction, 0, 5);
    uint64_t value = source == ARCH_STACK_POINTER ? 0 : stopped->value[source];
    uint64_t address = stopped->value[a64_field(instruction, 5, 5)];
    uint64_t word = shadow_peek(pid, address);
    memcpy(&word, &value, 1U << a64_field(instruction, 30, 2));
    ptrace(PTRACE_POKEDATA, pid, address, word);
    raw.regs[a64_field(instruction, 16, 5)] = 0;
    raw.pc += A64_SIZE;
    ptrace(PTRACE_SETREGSET, pid, NT_PRSTATUS, &whole);
}

bool shadow_follow_step(GArray *shadow, pid_t pid, const Registers *before, const Registers *after,
                        bool entered_handler)
{
    complete_exclusive_store(pid, after);
    uint64_t old_pc = before->value[ARCH_PROGRAM_COUNTER];
    uint64_t pc = after->value[ARCH_PROGRAM_COUNTER];
    uint64_t sp = after->value[ARCH_STACK_POINTER];
    uint64_t link = after->value[ARCH_LINK_REGISTER];
    uint32_t instruction = (uint32_t)shadow_peek(pid, old_pc);
    bool has_jumped = pc != old_pc && pc != old_pc + sizeof instruction;
    if (entered_handler) {
        shadow_push(shadow, before->value[ARCH_STACK_POINTER] - 1, old_pc);
        shadow_push(shadow, sp, link);
        return false;
    }
    while (shadow_pop(shadow, sp))
        continue;

    /* A call moves no stack pointer, so a return has to be seen. */
    if (pc != old_pc && (instruction >> 16 == 0xd65f || instruction == JUMP_TO_LINK_REGISTER))
        shadow_pop(shadow, sp + 1);
    else if (has_jumped && (instruction >> 26 == 0x25 || instruction >> 16 == 0xd63f))
        shadow_push(shadow, sp, link - 1);
    return instruction == SYSTEM_CALL;
}
