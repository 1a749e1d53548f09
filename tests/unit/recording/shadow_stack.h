/* The calls that a single-stepped program is in, as its instructions made them. */
#pragma once

#include <glib.h>
#include <sys/ptrace.h>
#include <sys/types.h>

#include "arch/arch.h"

typedef struct {
    uint64_t slot;    /* the call is over once the stack pointer is above this */
    uint64_t address; /* as the unwinder should give it */
    uint64_t slack;   /* how far beyond that it may be */
} ShadowFrame;

Registers shadow_read_registers(pid_t pid);

/* Brings `shadow` up to date with one step. Returns whether that was a system call. */
bool shadow_follow_step(GArray *shadow, pid_t pid, const Registers *before, const Registers *after,
                        bool entered_handler);

/* The kernel puts a 64-bit program's stack far above 4 GiB. */
static inline unsigned shadow_word_size(const Registers *registers)
{
    return registers->value[ARCH_STACK_POINTER] > UINT32_MAX ? 8 : 4;
}

static inline uint64_t shadow_peek(pid_t pid, uint64_t address)
{
    return (uint64_t)ptrace(PTRACE_PEEKDATA, pid, address, NULL);
}

static inline void shadow_push(GArray *shadow, uint64_t slot, uint64_t address)
{
    g_array_append_val(shadow, ((ShadowFrame){slot, address}));
}

/* Takes off the innermost frame, if its slot is below `limit`. */
static inline bool shadow_pop(GArray *shadow, uint64_t limit)
{
    if (shadow->len == 0 || g_array_index(shadow, ShadowFrame, shadow->len - 1).slot >= limit)
        return false;
    g_array_set_size(shadow, shadow->len - 1);
    return true;
}
