/* For the 32-bit agent, and with ARCH_UNWINDS_I386 for the recorder's second unwinder. */
#pragma once

#include <elf.h>

#define ARCH_HAS_LINK_REGISTER 0

enum {
    ARCH_STACK_POINTER = 4,
    ARCH_FRAME_POINTER = 5,
    ARCH_PROGRAM_COUNTER = 8,
    /* Nine are used. As many as x86-64 has, so that both unwinders take the same structures. */
    ARCH_REGISTER_COUNT = 17,
    ARCH_LINK_REGISTER = ARCH_REGISTER_COUNT,

    ARCH_ELF_MACHINE = EM_386,
    ARCH_WORD_SIZE = 4,
    ARCH_ADDRESS_BITS = 32,
    ARCH_JUMP_SIZE = 5,
    ARCH_SMALLEST_PAGE = 4096,
    ARCH_LARGEST_PAGE = 4096,
    ARCH_RETURN_ADDRESS_SLOT = -4,   /* from the canonical frame address */
    ARCH_HAS_OLD_CONDITIONS = false, /* hook_find_next passes over all of glibc 2.0 */
};

typedef uint32_t RegisterSet;

/* The callee-saved registers, the stack pointer and the program counter, by DWARF number. */
#define ARCH_STORE_REGISTERS(values)                                                               \
    __asm__ volatile("mov %%ebx, 3*8(%0); mov %%esp, 4*8(%0); mov %%ebp, 5*8(%0);"                 \
                     "mov %%esi, 6*8(%0); mov %%edi, 7*8(%0); call arch_store_program_counter"     \
                     :                                                                             \
                     : "c"(values)                                                                 \
                     : "eax", "memory")

static inline uint64_t arch_page_size(void)
{
    return ARCH_SMALLEST_PAGE;
}

static inline uint64_t arch_plain_address(uint64_t address)
{
    return address;
}

/* It does not wait for earlier instructions to finish, which would double its cost. */
static inline uint64_t arch_cycles(void)
{
    return __builtin_ia32_rdtsc();
}

/* A system call that leaves errno alone and cannot be intercepted. Returns -errno on failure. */
__attribute__((visibility("hidden"))) long arch_syscall6(long number, long a, long b, long c,
                                                         long d, long e, long f);
