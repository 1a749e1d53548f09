/* Ways to read the cycle counter in order with the instructions around it, which arch_cycles is
 * not. Everything here is async-signal-safe. */
#pragma once

#include "arch/arch.h"

#if defined(__x86_64__)
#include <cpuid.h>

#define ARCH_CYCLES_CLOCK_SOURCE "tsc" /* the kernel's name for the counter */

/* Earlier instructions finish before later ones start. Linux sets AMD's processors to do so too. */
static inline void arch_fence(void)
{
    __asm__ volatile("lfence" : : : "memory");
}

/* A fence that also waits for earlier stores. A hypervisor intercepts it. */
static inline void arch_serialize(void)
{
    uint32_t leaf = 0;
    __asm__ volatile("cpuid" : "+a"(leaf) : : "rbx", "rcx", "rdx", "memory");
}

static inline bool arch_cycles_are_invariant(void)
{
    const unsigned power_management = 0x80000007;
    const unsigned invariant_counter = 1U << 8;
    unsigned unused = 0;
    unsigned features = 0;
    return __get_cpuid(power_management, &unused, &unused, &unused, &features) &&
           (features & invariant_counter);
}

#elif defined(__aarch64__)

#define ARCH_CYCLES_CLOCK_SOURCE "arch_sys_counter"

static inline void arch_fence(void)
{
    __asm__ volatile("isb" : : : "memory");
}

static inline void arch_serialize(void)
{
    __asm__ volatile("dsb sy; isb" : : : "memory");
}

/* The architecture requires it. */
static inline bool arch_cycles_are_invariant(void)
{
    return true;
}

#endif
