/* The way into and out of a traced function.
 *
 * The function is called anew from a trampoline that serves only its caller's return address. So
 * the way back is a constant of the trampoline, whatever becomes of the stack or the thread, and
 * the processor's own prediction of returns stays in step. */
#include "wire/timing.h"

#define DW_CFA_def_cfa_expression 0x0f
#define DW_CFA_val_expression 0x16
#define DW_OP_deref 0x06
#define DW_OP_const1s 0x09
#define DW_OP_and 0x1a
#define DW_OP_plus 0x22
#define DW_OP_plus_uconst 0x23
#define DW_OP_shl 0x24
#define DW_OP_dup 0x12
#define DW_OP_ge 0x2a
#define DW_OP_lit(n) (0x30 + (n))
#define DW_OP_breg(n) (0x70 + (n))
#define DW_OP_deref_size 0x94
#define RSP 7
#define R10 10
#define R11 11
#define RIP 16

/* The target of the forward displacement that ends at this offset of the current trampoline. */
#define TARGET_BEFORE(offset) \
    DW_OP_breg(RIP), 0, DW_OP_const1s, -TRAMPOLINE_SIZE, DW_OP_and, DW_OP_plus_uconst, (offset) - 4, \
    DW_OP_dup, DW_OP_deref_size, 4, DW_OP_plus, DW_OP_plus_uconst, 4
#define TARGET_LENGTH 13

/* The stack holds the return address before the call, and after the push. */
#define BYTES_PUSHED \
    DW_OP_breg(RIP), 0x7f, DW_OP_lit(TRAMPOLINE_SIZE - 1), DW_OP_and, \
    DW_OP_lit(TRAMPOLINE_JUMP - 1), DW_OP_ge, DW_OP_lit(3), DW_OP_shl
#define PUSHED_LENGTH 8

.macro function name, kind
    .globl \name
    .hidden \name
    .type \name, @function
\name:
    .cfi_startproc \kind
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

.macro call_with_stack name
    push %rdi
    .cfi_adjust_cfa_offset 8
    lea 8(%rsp), %rdi
    call \name
    pop %rdi
    .cfi_adjust_cfa_offset -8
.endm

    .text
    .balign TRAMPOLINE_SIZE

/* A trampoline has no frame of its own, but libgcc tells frames apart by their callees' canonical
 * frame addresses, so its caller must get another than it did. libunwind, though, takes that
 * address for the stack pointer. Hence two steps. This one keeps the address, and leaves the
 * program's return address in r11 and a stack pointer that is one too high, which libunwind
 * ignores.
 *
 * Neither has a rule for rip: libunwind writes a handler's address where that was saved, and so
 * must go on finding it on the stack. */
function probe_trampolines, simple
    .cfi_return_column R10
    .cfi_escape DW_CFA_def_cfa_expression, PUSHED_LENGTH + 3, BYTES_PUSHED, DW_OP_breg(RSP), 0, DW_OP_plus
    .cfi_escape DW_CFA_val_expression, RSP, 2, DW_OP_plus_uconst, 1
    .cfi_escape DW_CFA_val_expression, R11, TARGET_LENGTH + 3, TARGET_BEFORE(TRAMPOLINE_JUMP), \
        DW_OP_plus_uconst, 8, DW_OP_deref
    .cfi_escape DW_CFA_val_expression, R10, TARGET_LENGTH, TARGET_BEFORE(TRAMPOLINE_JUMP + 5)
    .set .Lindex, 0
    .rept TRAMPOLINE_COUNT
    add $8, %rsp
    call *-16(%rsp)
    push probe_returns + TRAMPOLINE_SIZE * .Lindex(%rip)
    .byte 0xe9 /* a jmp that is never shortened */
    .long .Lleave - . - 4
    .fill TRAMPOLINE_SIZE - TRAMPOLINE_JUMP - 5, 1, 0xcc
    .set .Lindex, .Lindex + 1
    .endr
end probe_trampolines

/* The second step. It never runs: it is just what lies before the first one's return address. */
function probe_unwinding, simple
    .cfi_return_column R10
    .cfi_def_cfa %rsp, 0
    .cfi_escape DW_CFA_val_expression, RSP, 3, DW_OP_const1s, -2, DW_OP_and
    .cfi_register %r10, %r11
    int3
end probe_unwinding

/* With -fipa-ra a caller may keep a value in any register that its callee is known to leave alone,
 * so these two change none. */
function probe_leave
.Lleave:
    call_with_stack probe_end_call
    ret
end probe_leave

/* What is left below the stack pointer is in the red zone, where no signal overwrites it. */
function probe_enter
    .cfi_adjust_cfa_offset 8
    push %rdi /* room for where to go next */
    .cfi_adjust_cfa_offset 8
    call_with_stack probe_begin_call
    add $16, %rsp
    .cfi_adjust_cfa_offset -16
    jmp *-16(%rsp)
end probe_enter

function probe_call
    push %rdi
    .cfi_adjust_cfa_offset 8
    jmp probe_enter
end probe_call

    .globl probe_code_end
    .hidden probe_code_end
probe_code_end:

    .section .note.GNU-stack, "", @progbits
