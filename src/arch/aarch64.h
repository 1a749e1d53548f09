#pragma once

#include <elf.h>
#include <sys/auxv.h>

/* A call leaves its return address in a register, and a function saves it wherever it likes. */
#define ARCH_HAS_LINK_REGISTER 1

enum {
    ARCH_FRAME_POINTER = 29,
    ARCH_LINK_REGISTER = 30,
    ARCH_STACK_POINTER = 31,
    ARCH_PROGRAM_COUNTER = 32,
    ARCH_REGISTER_COUNT = 33,

    ARCH_ELF_MACHINE = EM_AARCH64,
    ARCH_WORD_SIZE = 8,
    ARCH_ADDRESS_BITS = 48, /* unless a program asks for higher addresses */
    ARCH_JUMP_SIZE = 4,
    ARCH_SMALLEST_PAGE = 4096,
    ARCH_LARGEST_PAGE = 65536,
    ARCH_HAS_OLD_CONDITIONS = false,
};

typedef uint64_t RegisterSet;

/* For sample_regs_user: the general registers, the stack pointer and the program counter. */
#define ARCH_PERF_REGISTERS 0x1ffffffffULL

/* The callee-saved registers, the stack pointer and the program counter, by DWARF number. */
#define ARCH_STORE_REGISTERS(values)                                                               \
    __asm__ volatile("stp x19, x20, [%0, 19*8]; stp x21, x22, [%0, 21*8];"                         \
                     "stp x23, x24, [%0, 23*8]; stp x25, x26, [%0, 25*8];"                         \
                     "stp x27, x28, [%0, 27*8]; stp x29, x30, [%0, 29*8];"                         \
                     "mov x16, sp; adr x17, .; stp x16, x17, [%0, 31*8]"                           \
                     :                                                                             \
                     : "r"(values)                                                                 \
                     : "x16", "x17", "memory")

static inline uint64_t arch_page_size(void)
{
    return getauxval(AT_PAGESZ);
}

/* A return address without the code that pointer authentication puts in its upper bits. Only the
 * processor knows which bits those are; one without the feature takes XPACLRI for a NOP. */
static inline uint64_t arch_plain_address(uint64_t address)
{
    register uint64_t link __asm__("x30") = address;
    __asm__("hint 7" : "+r"(link));
    return link;
}

/* The generic timer's count, whose rate is its own: from some 20 MHz to 1 GHz. */
static inline uint64_t arch_cycles(void)
{
    uint64_t ticks = 0;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks) : : "memory");
    return ticks;
}

/* A system call that leaves errno alone and cannot be intercepted. Returns -errno on failure. */
static inline long arch_syscall6(long number, long a, long b, long c, long d, long e, long f)
{
    register long which __asm__("x8") = number;
    register long first __asm__("x0") = a;
    register long second __asm__("x1") = b;
    register long third __asm__("x2") = c;
    register long fourth __asm__("x3") = d;
    register long fifth __asm__("x4") = e;
    register long sixth __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(first)
                     : "r"(which), "r"(second), "r"(third), "r"(fourth), "r"(fifth), "r"(sixth)
                     : "memory");
    return first;
}
