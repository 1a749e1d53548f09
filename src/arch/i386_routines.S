/* What inline assembly cannot do on i386 without making its function's unwind table untrue. */

/* Where glibc's thread descriptor has the vDSO's entry, which is quicker than int 0x80. Its own
 * static archives have this offset compiled in. */
#define SYSTEM_CALL_ENTRY %gs:0x10

.macro begin name
    .globl \name
    .hidden \name
    .type \name, @function
\name:
    .cfi_startproc
.endm

.macro end name
    ret
    .cfi_endproc
    .size \name, . - \name
.endm

.macro save register
    push \register
    .cfi_adjust_cfa_offset 4
    .cfi_rel_offset \register, 0
.endm

.macro restore register
    pop \register
    .cfi_adjust_cfa_offset -4
    .cfi_restore \register
.endm

    .text

begin arch_syscall6
    save %ebp
    save %edi
    save %esi
    save %ebx
    mov 20(%esp), %eax
    mov 24(%esp), %ebx
    mov 28(%esp), %ecx
    mov 32(%esp), %edx
    mov 36(%esp), %esi
    mov 40(%esp), %edi
    mov 44(%esp), %ebp
    call *SYSTEM_CALL_ENTRY
    restore %ebx
    restore %esi
    restore %edi
    restore %ebp
end arch_syscall6

/* Puts its return address in the Registers at ecx, and changes only eax. */
begin arch_store_program_counter
    mov (%esp), %eax
    mov %eax, 8*8(%ecx)
end arch_store_program_counter

    .section .note.GNU-stack, "", @progbits
