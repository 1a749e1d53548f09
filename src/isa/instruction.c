#include "isa/instruction.h"

#include <Zydis/Zydis.h>

enum {
    OPCODE_LOAD = 0x8b,
    MODRM_RELATIVE = 5,
    MODRM_HAS_INDEX = 4,
    REX_R = 4,
};

static ZydisDecoder new_decoder(bool is_minimal)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, is_minimal);
    return decoder;
}

static bool is_based_on_stack(const ZydisDecodedInstruction *decoded)
{
    return decoded->raw.modrm.mod != 3 && decoded->raw.modrm.rm == MODRM_HAS_INDEX &&
           decoded->raw.sib.base == MODRM_HAS_INDEX && !decoded->raw.rex.B;
}

static bool may_fault(const ZydisDecodedInstruction *decoded, const Instruction *instruction)
{
    if (decoded->mnemonic == ZYDIS_MNEMONIC_DIV || decoded->mnemonic == ZYDIS_MNEMONIC_IDIV)
        return true;
    return (decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM) && decoded->raw.modrm.mod != 3 &&
           decoded->mnemonic != ZYDIS_MNEMONIC_LEA && !instruction->is_padding &&
           instruction->distance_size == 0 && !is_based_on_stack(decoded);
}

static void classify(const ZydisDecodedInstruction *decoded, Instruction *out)
{
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
        out->flow = FLOW_CALL;
        /* A moved call pushes before it reads its operand. A far one pushes more. */
        out->is_immovable |=
            !out->is_direct && (is_based_on_stack(decoded) || decoded->raw.modrm.reg != 2);
        break;
    case ZYDIS_MNEMONIC_JMP:
        out->flow = FLOW_JUMP;
        break;
    case ZYDIS_MNEMONIC_RET:
        out->flow = FLOW_RETURN;
        break;
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT3:
        out->flow = FLOW_TRAP;
        out->is_padding = decoded->mnemonic == ZYDIS_MNEMONIC_INT3;
        out->is_immovable = true;
        break;
    /* A thread that is cancelled in a system call is unwound from there. The others have no form
     * that reaches far. */
    case ZYDIS_MNEMONIC_SYSCALL:
    case ZYDIS_MNEMONIC_INT:
    case ZYDIS_MNEMONIC_JRCXZ:
    case ZYDIS_MNEMONIC_JECXZ:
    case ZYDIS_MNEMONIC_LOOP:
    case ZYDIS_MNEMONIC_LOOPE:
    case ZYDIS_MNEMONIC_LOOPNE:
    case ZYDIS_MNEMONIC_XBEGIN:
        out->is_immovable = true;
        break;
    default:
        out->is_padding = decoded->mnemonic == ZYDIS_MNEMONIC_NOP;
        out->is_landing_mark = decoded->mnemonic == ZYDIS_MNEMONIC_ENDBR64;
    }
}

static void read_operands(const ZydisDecodedInstruction *decoded, Instruction *out)
{
    const ZydisDecodedInstructionRaw *raw = &decoded->raw;
    if (raw->imm[0].is_relative) {
        out->is_direct = true;
        out->flow = FLOW_BRANCH;
        out->distance_at = raw->imm[0].offset;
        out->distance_size = raw->imm[0].size / 8;
        out->target = instruction_end(out) + raw->imm[0].value.u;
        return;
    }
    if (raw->imm[0].size >= 32)
        out->constant = raw->imm[0].value.u;
    if ((decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM) && raw->modrm.mod == 0 &&
        raw->modrm.rm == MODRM_RELATIVE && raw->disp.size == 32) {
        out->distance_at = raw->disp.offset;
        out->distance_size = 4;
        out->target = instruction_end(out) + (uint64_t)raw->disp.value;
        out->is_immovable = decoded->address_width != 64;
        out->is_word_load = decoded->mnemonic == ZYDIS_MNEMONIC_MOV && raw->rex.W &&
                            decoded->opcode == OPCODE_LOAD && raw->modrm.offset == 2;
    }
}

bool instruction_decode(Span code, uint64_t address, Instruction *out)
{
    static __thread ZydisDecoder decoder;
    if (decoder.stack_width != ZYDIS_STACK_WIDTH_64)
        decoder = new_decoder(true);
    Span rest = cursor_at(code, address).rest;
    ZydisDecodedInstruction decoded;
    if (rest.size == 0 ||
        ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, rest.bytes, rest.size, &decoded)))
        return false;
    *out = (Instruction){.bytes = rest.bytes,
                         .address = (uint32_t)address,
                         .size = decoded.length,
                         .modrm_at = decoded.raw.modrm.offset};
    read_operands(&decoded, out);
    classify(&decoded, out);
    out->may_fault = may_fault(&decoded, out);
    return true;
}

static bool is_part_of(ZydisRegister part, unsigned number)
{
    return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part) ==
           ZYDIS_REGISTER_RAX + number;
}

static bool clears_register(const ZydisDecodedInstruction *decoded,
                            const ZydisDecodedOperand *operands)
{
    return decoded->mnemonic == ZYDIS_MNEMONIC_XOR && operands[0].size >= 32 &&
           operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           operands[0].reg.value == operands[1].reg.value;
}

RegisterUse instruction_use_of(const Instruction *instruction, unsigned number)
{
    ZydisDecoder decoder = new_decoder(false);
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, instruction->bytes, instruction->size,
                                           &decoded, operands)))
        return USE_READ;
    RegisterUse use = USE_NONE;
    for (unsigned i = 0; i < decoded.operand_count && !instruction->is_padding; i++) {
        const ZydisDecodedOperand *operand = &operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            (is_part_of(operand->mem.base, number) || is_part_of(operand->mem.index, number)))
            return USE_READ;
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER || !is_part_of(operand->reg.value, number))
            continue;
        if (instruction->flow == FLOW_CALL || instruction->flow == FLOW_JUMP)
            return USE_AS_TARGET;
        /* Compilers set a low byte only where the rest no longer matters. */
        if (operand->actions != ZYDIS_OPERAND_ACTION_WRITE && !clears_register(&decoded, operands))
            return USE_READ;
        use = USE_OVERWRITE;
    }
    return use;
}

unsigned instruction_loaded_register(const Instruction *word_load)
{
    return (word_load->bytes[0] & REX_R ? 8 : 0) | (word_load->bytes[word_load->modrm_at] >> 3 & 7);
}

bool register_survives_calls(unsigned number)
{
    ZydisRegister name = ZYDIS_REGISTER_RAX + number;
    return name == ZYDIS_REGISTER_RBX || name == ZYDIS_REGISTER_RBP || name >= ZYDIS_REGISTER_R12;
}
