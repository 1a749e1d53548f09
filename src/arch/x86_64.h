#pragma once

#include <elf.h>

enum {
    ARCH_FRAME_POINTER = 6,
    ARCH_STACK_POINTER = 7,
    ARCH_PROGRAM_COUNTER = 16,
    ARCH_REGISTER_COUNT = 17,

    ARCH_ELF_MACHINE = EM_X86_64,
    ARCH_PAGE_SIZE = 4096,
    ARCH_RETURN_ADDRESS_SLOT = -8, /* from the canonical frame address */
};

/* For sample_regs_user: the general registers and the program counter. */
#define ARCH_PERF_REGISTERS 0xff01ffULL

/* The callee-saved registers, the stack pointer and the program counter, by DWARF number. */
#define ARCH_STORE_REGISTERS(values)                                                               \
    __asm__ volatile("mov %%rbx, 3*8(%0); mov %%rbp, 6*8(%0); mov %%rsp, 7*8(%0);"                 \
                     "mov %%r12, 12*8(%0); mov %%r13, 13*8(%0); mov %%r14, 14*8(%0);"              \
                     "mov %%r15, 15*8(%0); lea 0(%%rip), %%rax; mov %%rax, 16*8(%0)"               \
                     :                                                                             \
                     : "c"(values)                                                                 \
                     : "rax", "memory")

/* A system call that leaves errno alone and cannot be intercepted. Returns -errno on failure. */
static inline long arch_syscall6(long number, long a, long b, long c, long d, long e, long f)
{
    register long fourth __asm__("r10") = d;
    register long fifth __asm__("r8") = e;
    register long sixth __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return number;
}

static inline long arch_syscall(long number, long a, long b, long c, long d)
{
    return arch_syscall6(number, a, b, c, d, 0, 0);
}
