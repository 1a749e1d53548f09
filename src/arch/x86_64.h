#pragma once

#include <elf.h>

/* A call pushes its return address, and a saved frame pointer lies just below that. */
#define ARCH_HAS_LINK_REGISTER 0

enum {
    ARCH_FRAME_POINTER = 6,
    ARCH_STACK_POINTER = 7,
    ARCH_PROGRAM_COUNTER = 16,
    ARCH_REGISTER_COUNT = 17,
    ARCH_LINK_REGISTER = ARCH_REGISTER_COUNT,

    ARCH_ELF_MACHINE = EM_X86_64,
    ARCH_WORD_SIZE = 8,
    ARCH_ADDRESS_BITS = 47, /* unless a program asks for higher addresses */
    ARCH_JUMP_SIZE = 5,
    ARCH_SMALLEST_PAGE = 4096,
    ARCH_LARGEST_PAGE = 4096,
    ARCH_RETURN_ADDRESS_SLOT = -8,  /* from the canonical frame address */
    ARCH_HAS_OLD_CONDITIONS = true, /* glibc has two versions of pthread_cond_t */
};

typedef uint32_t RegisterSet;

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
    uint32_t low = 0;
    uint32_t high = 0;
    __asm__ volatile("rdtsc" : "=a"(low), "=d"(high) : : "memory");
    return (uint64_t)high << 32 | low;
}

/* Whether the processor checks return addresses. The instruction does nothing where it does not. */
static inline bool arch_has_shadow_stack(void)
{
    uint64_t pointer = 0;
    __asm__ volatile("rdsspq %0" : "+r"(pointer));
    return pointer != 0;
}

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
