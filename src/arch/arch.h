/* What Dwell must know of the processor. Everything here is async-signal-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

#if defined(__i386__) || defined(ARCH_UNWINDS_I386)
#include "arch/i386.h"
#elif defined(__x86_64__)
#include "arch/x86_64.h"
#elif defined(__aarch64__)
#include "arch/aarch64.h"
#endif

static inline long arch_syscall(long number, long a, long b, long c, long d)
{
    return arch_syscall6(number, a, b, c, d, 0, 0);
}

/* For a call that gives an address, which in a 32-bit process may look negative. */
static inline bool arch_syscall_failed(long result)
{
    const unsigned long highest_errno = 4095;
    return (unsigned long)result >= -highest_errno;
}

static inline uint64_t arch_round_up_to_page(uint64_t size)
{
    return (size + arch_page_size() - 1) & -arch_page_size();
}

/* Indexed by DWARF register number. */
typedef struct {
    uint64_t value[ARCH_REGISTER_COUNT];
} Registers;

void arch_registers_from_context(const ucontext_t *context, Registers *out);

/* Those that unwinding needs, as they are in the caller at this point. */
static inline __attribute__((always_inline)) Registers arch_registers_here(void)
{
    Registers registers = {0};
    ARCH_STORE_REGISTERS(registers.value);
    return registers;
}

/* `sampled` holds the registers of ARCH_PERF_REGISTERS, in the kernel's order. */
void arch_registers_from_perf(const uint64_t *sampled, Registers *out);

/* Where a function's frame ends, in the terms of DWARF: the canonical frame address (CFA) is the
 * stack pointer just after the function has returned. */
typedef struct {
    bool cfa_from_frame_pointer; /* else from the stack pointer */
    int64_t cfa_offset;
    int64_t frame_pointer_slot; /* where the caller's is saved, from the CFA; 0 if it is not */
    int64_t return_slot;        /* likewise; 0 while the address is in the link register */

    /* x86 code that has popped its return address for a while: the register that has it. */
    bool returns_by_register;
    uint8_t return_register;

    /* Set even where arch_scan_frame fails: the CFA is kept in a third register, or in its slot. */
    bool is_realigned;
} FrameShape;

/* For code without unwind tables: follows the instructions from `offset` to a return, and adds up
 * what they do to the stack. `in_call` says that `offset` is a return address. Fails if no path
 * can be followed with certainty. */
bool arch_scan_frame(const uint8_t *code, size_t size, size_t offset, bool in_call,
                     FrameShape *out);

/* Code that is not at hand in one piece. */
typedef struct CodeReader {
    /* Copies up to `size` bytes, as far as the code goes, and returns how many. */
    size_t (*read)(struct CodeReader *self, uint64_t address, uint8_t *to, size_t size);
} CodeReader;

/* The same for the work of a JIT compiler, which often leaves by a jump or never. Where no path
 * returns, it goes by how the code builds its frame, or by how it leaves the stack at a tail call.
 * That is evidence only, so the caller that it leads to must be checked. */
bool arch_scan_generated(CodeReader *reader, uint64_t address, bool in_call, FrameShape *out);

/* Whether generated code is returned to at `offset` though no call ends there. */
bool arch_resumes_interpreter(const uint8_t *code, size_t size, size_t offset);

/* Where the direct call that ends at `offset` went, if that is a function's own code in `code`, and
 * no linker's stub. */
bool arch_called_function(const uint8_t *code, size_t size, size_t offset, size_t *function);

/* Whether a call instruction ends at `offset`, as one does at every true return address. */
bool arch_follows_call(const uint8_t *code, size_t offset);

/* If `code` starts with a direct jump of the longest kind: how far from there its target is. */
bool arch_jump_distance(const uint8_t *code, size_t size, int64_t *distance);

/* If a direct call ends at `offset`: how far from there its target is. */
bool arch_direct_call_distance(const uint8_t *code, size_t offset, int64_t *distance);

/* Only for i386: whether this is where makecontext has a fiber return, in the midst of its code. */
bool arch_ends_fiber(const uint8_t *code, size_t size, size_t offset);

/* Only a processor with a link register has the rest, so ask ARCH_HAS_LINK_REGISTER first. */

/* Code that is returned to without a call, and that no table describes. */
typedef enum {
    ARCH_NO_LANDMARK,
    ARCH_SIGNAL_RETURN,
    ARCH_GOROUTINE_END,
} ArchLandmark;

ArchLandmark arch_landmark(const uint8_t *code, size_t size, size_t offset, bool in_call);

/* At ARCH_SIGNAL_RETURN: how far above the stack pointer the interrupted Registers are. */
size_t arch_signal_registers_offset(void);

/* Whether `code`, the start of a function, points the frame pointer at a record of its own. */
bool arch_sets_frame_pointer(const uint8_t *code, size_t size);

/* Whether the call that ends at `return_offset` leads to `offset` with no other call between. */
bool arch_has_just_entered(const uint8_t *code, size_t size, size_t return_offset, size_t offset);

/* The instruction that last changed the stack or frame pointer `reg`, if that was shortly before
 * `offset` and in a straight line. */
bool arch_last_change(const uint8_t *code, size_t size, size_t offset, unsigned reg, size_t *at);
