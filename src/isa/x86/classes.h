/* What an x86 instruction does, in the terms of a result. */
#pragma once

#include <Zydis/Zydis.h>

#include "store/code_rows.h"

typedef struct {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
} Decoded;

/* What the routine's earlier instructions have shown. It starts zeroed. */
typedef struct {
    bool has_just_saved_frame_pointer;
    bool has_frame_pointer;
} FrameState;

/* These two need no operands. The target is 0 unless the instruction holds it. */
StoreFlow x86_flow(const ZydisDecodedInstruction *instruction);
uint64_t x86_target(const ZydisDecodedInstruction *instruction, uint64_t address);

/* Fills in all but the text and the origin. */
StoreInstruction x86_classify(const Decoded *decoded, uint64_t address, FrameState *frame);
