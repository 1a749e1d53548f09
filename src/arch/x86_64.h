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

/* A system call that leaves errno alone and cannot be intercepted. Returns -errno on failure. */
static inline long arch_syscall(long number, long a, long b, long c, long d)
{
    register long fourth __asm__("r10") = d;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(fourth)
                     : "rcx", "r11", "memory");
    return number;
}
