/* The exported MPI_* and PMPI_* functions. Each is a jump through a slot, so it needs no prototype
 * and leaves no frame. A slot leads to `first_use` until the process's MPI has been found.
 *
 * No MPI function in the table takes a floating-point argument, or a variable number. */

#if defined(__x86_64__)

.macro jump_through slot
    endbr64
    lea \slot(%rip), %r11
    jmp *(%r11)
.endm

.macro connect_and_jump
    endbr64
    .irp saved, rdi, rsi, rdx, rcx, r8, r9, r11
    push %\saved
    .cfi_adjust_cfa_offset 8
    .endr
    mov %r11, %rdi
    call switchboard_connect
    .irp saved, r11, r9, r8, rcx, rdx, rsi, rdi
    pop %\saved
    .cfi_adjust_cfa_offset -8
    .endr
    jmp *%rax
.endm

#elif defined(__aarch64__)

.macro jump_through slot
    adrp x16, \slot
    add x16, x16, :lo12:\slot
    ldar x17, [x16]
    br x17
.endm

.macro connect_and_jump
    stp x29, x30, [sp, -80]!
    .cfi_def_cfa_offset 80
    .cfi_offset x29, -80
    .cfi_offset x30, -72
    stp x0, x1, [sp, 16]
    stp x2, x3, [sp, 32]
    stp x4, x5, [sp, 48]
    stp x6, x7, [sp, 64]
    mov x0, x16
    bl switchboard_connect
    mov x17, x0
    ldp x0, x1, [sp, 16]
    ldp x2, x3, [sp, 32]
    ldp x4, x5, [sp, 48]
    ldp x6, x7, [sp, 64]
    ldp x29, x30, [sp], 80
    .cfi_def_cfa_offset 0
    .cfi_restore x29
    .cfi_restore x30
    br x17
.endm

#endif

.macro function name, body:vararg
    .text
    .balign 16
    .type \name, %function
\name:
.Lentry_\name:
    .cfi_startproc
    \body
    .cfi_endproc
    .size \name, . - \name
.endm

/* Also makes a Line, as line.h has it. */
.macro line name
    .globl \name
    function \name, jump_through .Lline_\name
    .section .rodata
.Lname_\name:
    .asciz "\name"
    .data
.Lline_\name:
    .quad first_use, .Lname_\name, .Lentry_\name, 0
.endm

    function first_use, connect_and_jump

    .data
    .balign 16
    .globl switchboard_lines
    .hidden switchboard_lines
switchboard_lines:
#include "lines.h"
    .quad 0, 0, 0, 0

    .section .note.GNU-stack, "", %progbits
