/* What patching must know of one x86-64 instruction. Addresses are link-time ones. */
#pragma once

#include "unwind/cursor.h"

typedef enum {
    FLOW_ON,
    FLOW_CALL,
    FLOW_BRANCH, /* a conditional jump */
    FLOW_JUMP,
    FLOW_RETURN,
    FLOW_TRAP,
} Flow;

typedef struct {
    const uint8_t *bytes;
    uint32_t address;
    uint8_t size;
    uint8_t modrm_at;
    uint8_t distance_at;   /* of a direct branch, or an operand relative to the instruction */
    uint8_t distance_size; /* 0 if there is neither */
    Flow flow;
    uint64_t target;   /* where that distance leads */
    uint64_t constant; /* an immediate that is wide enough to be an address, or 0 */
    bool is_direct;
    bool is_padding;
    bool is_landing_mark; /* endbr64, which an indirect branch may have to find */
    bool is_word_load;    /* it fills a register from the eight bytes at `target` */
    bool may_fault;       /* it divides, or goes through a pointer other than the stack's */
    bool is_immovable;
} Instruction;

bool instruction_decode(Span code, uint64_t address, Instruction *out);

static inline uint32_t instruction_end(const Instruction *instruction)
{
    return instruction->address + instruction->size;
}

static inline bool instruction_ends_flow(const Instruction *instruction)
{
    return instruction->flow >= FLOW_JUMP;
}

/* What an instruction does with the value in a general register, numbered as in machine code. */
typedef enum {
    USE_NONE,
    USE_AS_TARGET, /* it calls it, or jumps to it */
    USE_READ,
    USE_OVERWRITE,
} RegisterUse;

RegisterUse instruction_use_of(const Instruction *instruction, unsigned number);
unsigned instruction_loaded_register(const Instruction *word_load);
bool register_survives_calls(unsigned number);
