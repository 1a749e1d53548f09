/* Splits x86-64 or i386 instructions into their fields: just enough to step over them inside a
 * signal handler, where a full disassembler has no place. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    X86_RBX = 3,
    X86_RSP = 4,
    X86_RBP = 5,
    X86_NO_REGISTER = 0xff,
};

typedef struct {
    uint8_t length;
    uint8_t map; /* 0 for one-byte opcodes; 1, 2 and 3 for those after 0F, 0F 38 and 0F 3A */
    uint8_t opcode;
    bool wide;         /* has operands of a whole word */
    uint8_t reg;       /* the ModRM.reg operand */
    uint8_t rm;        /* the register operand in ModRM.rm, or in the opcode's low bits */
    uint8_t base;      /* of a memory operand that is just a register and a displacement */
    bool rip_relative; /* of a memory operand; on i386 that form is an absolute address */
    int32_t displacement;
    int64_t immediate;
} X86Instruction;

bool x86_decode(const uint8_t *code, size_t size, X86Instruction *out);
