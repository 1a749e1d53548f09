/* Runs call frame instructions, to learn where the caller's registers are at one address. */
#pragma once

#include "arch/arch.h"
#include "unwind/eh_frame.h"

typedef enum {
    CFI_UNCHANGED,
    CFI_UNDEFINED,
    CFI_AT_OFFSET,     /* saved at the CFA plus `operand` */
    CFI_IS_OFFSET,     /* equal to that sum */
    CFI_IN_REGISTER,   /* held by register `operand` */
    CFI_AT_EXPRESSION, /* saved where the expression at link-time address `operand` says */
    CFI_IS_EXPRESSION, /* equal to that expression */
} CfiKind;

typedef struct {
    CfiKind kind;
    uint64_t operand;
} CfiRegister;

typedef struct {
    uint64_t cfa_register;
    uint64_t cfa_offset;
    uint64_t cfa_expression; /* its link-time address; 0 if the CFA is register plus offset */
    CfiRegister registers[ARCH_REGISTER_COUNT];
    bool frame_pointer_in_red_zone; /* its slot is below the stack pointer, yet was not popped */
} CfiRow;

enum {
    CFI_REMEMBERED_ROWS = 4,
};

/* Too large for the stack of a signal handler, so the caller keeps it. */
typedef struct {
    CfiRow row;
    CfiRow initial;
    CfiRow remembered[CFI_REMEMBERED_ROWS];
} CfiScratch;

/* The row for `address`, inside `scratch`; NULL if the instructions are damaged. */
const CfiRow *cfi_row_at(const EhFunction *function, uint64_t address, CfiScratch *scratch);

/* The code of an expression that a row refers to. */
Cursor cfi_expression(const EhFrame *frame, uint64_t address);
