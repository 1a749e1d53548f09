/* The routines that stubs call. See wire/plan.h for what they find, and must preserve. */
#include "agent/calls/tallies.h"
#include "wire/plan.h"

#define SAVED 48 /* bytes that `enter` pushes */

.macro save register
    push \register
    .cfi_adjust_cfa_offset 8
.endm

.macro restore register
    pop \register
    .cfi_adjust_cfa_offset -8
.endm

/* The flags go through %ax, since popf would cost more than all the rest. */
.macro enter_routine name
    .globl \name
    .hidden \name
    .type \name, @function
    .p2align 6
\name:
    .cfi_startproc
    endbr64
    save %rax
    lahf
    seto %al
    save %rcx
    save %rdx
    save %rsi
    save %rdi
    save %r8
.endm

.macro return_to_stub
    restore %r8
    restore %rdi
    restore %rsi
    restore %rdx
    restore %rcx
    add $0x7f, %al
    sahf
    restore %rax
    ret
.endm

    .text

/* Calls the C function at %rcx. The agent has no AVX code, so the vectors' upper parts are safe. */
    .type call_c, @function
call_c:
    .cfi_startproc
    save %rbp
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    pushf
    push %rax
    push %r9
    push %r10
    push %r11
    sub $16*16, %rsp
    and $-16, %rsp
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    movaps %xmm\n, 16*\n(%rsp)
    .endr
    cld
    call *%rcx
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    movaps 16*\n(%rsp), %xmm\n
    .endr
    lea -5*8(%rbp), %rsp
    pop %r11
    pop %r10
    pop %r9
    pop %rax
    popf
    pop %rbp
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    ret
    .cfi_endproc
    .size call_c, . - call_c

enter_routine tallies_count
    mov SAVED+WIRE_RETURN_SLOT(%rsp), %rdi
    mov SAVED+8(%rsp), %rsi
    mov tallies_index@gottpoff(%rip), %rcx
    mov %fs:(%rcx), %rcx
    test %rcx, %rcx
    jz .Lnew_pair
    imul $TALLY_RETURN_FACTOR, %edi, %edx
    imul $TALLY_PROBE_FACTOR, %esi, %r8d
    add %r8d, %edx
    shr %cl, %edx
    and $-INDEX_ALIGNMENT, %rcx
.Llook:
    mov INDEX_SLOTS(%rcx, %rdx, 8), %r8
    test %r8, %r8
    jz .Lnew_pair
    inc %edx
    cmp (%r8), %rdi
    jne .Llook
    cmp TALLY_PROBE(%r8), %rsi
    jne .Llook
    incq TALLY_CALLS(%r8)
.Lcounted:
    mov probe_counting_cost(%rip), %rcx
    test %rcx, %rcx
    jnz .Lcharge
    .cfi_remember_state
    return_to_stub
    .cfi_restore_state
.Lcharge: /* only while functions are traced: it is a fifth of the cost */
    mov probe_spent@gottpoff(%rip), %rdx
    add %rcx, %fs:(%rdx)
    .cfi_remember_state
    return_to_stub
    .cfi_restore_state
.Lnew_pair:
    lea tallies_add(%rip), %rcx
    call call_c
    jmp .Lcounted
    .cfi_endproc
    .size tallies_count, . - tallies_count

/* As a stub with its two jumps, for probe 0 and a return address of 0. */
    .globl tallies_mock_stub
    .hidden tallies_mock_stub
    .type tallies_mock_stub, @function
tallies_mock_stub:
    .cfi_startproc
    jmp 1f
    .p2align 6
1:  save $0
    lea -WIRE_RED_ZONE(%rsp), %rsp
    .cfi_adjust_cfa_offset WIRE_RED_ZONE
    save $0
    call tallies_count
    lea WIRE_RETURN_SLOT(%rsp), %rsp
    .cfi_adjust_cfa_offset -WIRE_RETURN_SLOT
    jmp 2f
    .p2align 6
2:  ret
    .cfi_endproc
    .size tallies_mock_stub, . - tallies_mock_stub

enter_routine loaded_notice
    lea loaded_refresh(%rip), %rcx
    call call_c
    return_to_stub
    .cfi_endproc
    .size loaded_notice, . - loaded_notice

    .section .note.GNU-stack, "", @progbits
