#include "isa/x86/classes.h"

#include <glib.h>
#include <string.h>

enum {
    FIRST_MASK_BIT = 16,
    X87_BIT = 24, /* for the whole stack, whose registers keep changing their names */
    STACK_POINTER = 1 << 4,
    FRAME_POINTER = 1 << 5,
};

/* All but rbx, rsp, rbp and r12 to r15; and in 32 bits, esi and edi too. */
#define CALL_CHANGES (~UINT64_C(0xf038))
#define CALL_CHANGES_IN_32_BITS (~UINT64_C(0xfff8))

StoreFlow x86_flow(const ZydisDecodedInstruction *instruction)
{
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
        return STORE_FLOW_CALL;
    case ZYDIS_MNEMONIC_JMP:
        return STORE_FLOW_JUMP;
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT3:
        return STORE_FLOW_STOP;
    default:
        if (instruction->meta.category == ZYDIS_CATEGORY_RET)
            return STORE_FLOW_RETURN;
        return instruction->raw.imm[0].is_relative ? STORE_FLOW_BRANCH : STORE_FLOW_NEXT;
    }
}

uint64_t x86_target(const ZydisDecodedInstruction *instruction, uint64_t address)
{
    if (!instruction->raw.imm[0].is_relative)
        return 0;
    return address + instruction->length + instruction->raw.imm[0].value.u;
}

static uint64_t register_bit(ZydisRegister name)
{
    switch (ZydisRegisterGetClass(name)) {
    case ZYDIS_REGCLASS_GPR8:
    case ZYDIS_REGCLASS_GPR16:
    case ZYDIS_REGCLASS_GPR32:
    case ZYDIS_REGCLASS_GPR64:
        name = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
        return UINT64_C(1) << (name - ZYDIS_REGISTER_RAX);
    case ZYDIS_REGCLASS_MASK: /* k0 stands for "no mask" */
        return name == ZYDIS_REGISTER_K0
                   ? 0
                   : UINT64_C(1) << (FIRST_MASK_BIT + name - ZYDIS_REGISTER_K0);
    case ZYDIS_REGCLASS_X87:
        return UINT64_C(1) << X87_BIT;
    case ZYDIS_REGCLASS_MMX:
    case ZYDIS_REGCLASS_XMM:
    case ZYDIS_REGCLASS_YMM:
    case ZYDIS_REGCLASS_ZMM:
        return UINT64_C(1) << (STORE_FIRST_VECTOR_REGISTER + ZydisRegisterGetId(name));
    default:
        return 0;
    }
}

static bool is_register(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER;
}

/* `words` are patterns with spaces between. A pattern matches anywhere, or with "^" at the start,
 * after the "v" of AVX. */
static bool is_named_like(const char *name, const char *words)
{
    name += name[0] == 'v';
    for (size_t length = 0; *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (words[0] == '^' ? strncmp(name, words + 1, length - 1) == 0
                            : memmem(name, strlen(name), words, length) != NULL)
            return true;
    }
    return false;
}

/* What follows from a mnemonic alone. */
enum {
    IS_KNOWN = 1 << 0,
    IS_COPY = 1 << 1,
    IS_SHUFFLE = 1 << 2,
    IS_DIVISION = 1 << 3,
    IS_SCALAR = 1 << 4,
    IS_FLOAT = 1 << 5,
    CANCELS_ITSELF = 1 << 6, /* with one register as both sources, its result is a constant */
};

static unsigned study_name(const char *name)
{
    size_t length = strlen(name);
    const char *ending = name + length - 2;
    bool is_integer = is_named_like(name, "^p") && !is_named_like(name, "^perm");
    bool ends_scalar = !is_integer && is_named_like(ending, "ss sd sh");
    unsigned facts = IS_KNOWN;
    if (is_named_like(name, "^mov ^kmov maskmov ^lddqu broadcast gather scatter ^pmovzx ^pmovsx"
                            " ^push ^leave ^enter ^lods ^stos ^fld ^fst ^xlat ^emms ^zero") &&
        !is_named_like(name, "movmsk"))
        facts |= IS_COPY;
    if (is_named_like(name, "shuf unpck perm blend insert extract pinsr pextr align compress expand"
                            " movmsk ^xchg ^fxch ^bswap ^andp ^andnp ^orp ^xorp"))
        facts |= IS_SHUFFLE;
    if (is_named_like(name, "div ^sqrt ^fsqrt ^fprem"))
        facts |= IS_DIVISION;
    if ((ends_scalar && !is_named_like(name, "broadcast")) ||
        is_named_like(name, "^cvts ^cvtts ^cvtusi") ||
        (is_named_like(name, "^movd ^movq ^movw") && length == 4U + (name[0] == 'v')))
        facts |= IS_SCALAR;
    if (ends_scalar || (!is_integer && is_named_like(ending, "ps pd ph")) ||
        is_named_like(name, "^cvt f128 f32x f64x ^pf"))
        facts |= IS_FLOAT;
    if (is_named_like(name, "xor ^psub ^pcmpeq ^pcmpgt") || g_str_equal(name, "sub") ||
        g_str_equal(name, "sbb"))
        facts |= CANCELS_ITSELF;
    return facts;
}

static unsigned facts_of(ZydisMnemonic mnemonic)
{
    static _Atomic uint8_t known[ZYDIS_MNEMONIC_MAX_VALUE + 1];
    if (!known[mnemonic])
        known[mnemonic] = (uint8_t)study_name(ZydisMnemonicGetString(mnemonic));
    return known[mnemonic];
}

static void note_memory(const Decoded *decoded, const ZydisDecodedOperand *operand,
                        const FrameState *frame, StoreInstruction *out)
{
    const ZydisDecodedOperandMem *place = &operand->mem;
    uint64_t base = register_bit(place->base), index = register_bit(place->index);
    out->reads |= base | index;
    bool is_hidden = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
    if (place->type == ZYDIS_MEMOP_TYPE_AGEN || (is_hidden && out->flow != STORE_FLOW_NEXT))
        return;
    out->addresses_by |= base | index;
    if (out->traits & STORE_PREFETCHES)
        return;
    out->traits |= operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ ? STORE_LOADS : 0;
    out->traits |= operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? STORE_STORES : 0;
    /* Of `push [rax]`, it is the visible operand that may stall. */
    if (index || (is_hidden && decoded->operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY &&
                  operand != decoded->operands))
        return;
    if (base == STACK_POINTER || (base == FRAME_POINTER && (frame->has_frame_pointer || is_hidden)))
        out->traits |= STORE_ON_STACK;
    else if (!base)
        out->traits |= STORE_FIXED_PLACE;
}

static void note_register(const ZydisDecodedOperand *operand, StoreInstruction *out)
{
    uint64_t bit = register_bit(operand->reg.value);
    ZydisRegisterClass class = ZydisRegisterGetClass(operand->reg.value);
    bool keeps_some = class == ZYDIS_REGCLASS_GPR8 || class == ZYDIS_REGCLASS_GPR16 ||
                      operand->actions & ZYDIS_OPERAND_ACTION_CONDWRITE;
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ || keeps_some)
        out->reads |= bit;
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
        out->writes |= bit;
}

static void note_operands(const Decoded *decoded, const FrameState *frame, StoreInstruction *out)
{
    for (unsigned i = 0; i < decoded->instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (is_register(operand))
            note_register(operand, out);
        else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            note_memory(decoded, operand, frame, out);
    }
    const ZydisAccessedFlags *flags = decoded->instruction.cpu_flags;
    if (flags && flags->tested & ~ZYDIS_CPUFLAG_DF)
        out->reads |= STORE_REGISTER_FLAGS;
    if (flags && flags->modified | flags->set_0 | flags->set_1 | flags->undefined)
        out->writes |= STORE_REGISTER_FLAGS;
}

static bool has_one_source_twice(const Decoded *decoded)
{
    unsigned count = decoded->instruction.operand_count_visible;
    const ZydisDecodedOperand *last = &decoded->operands[MAX(count, 2) - 1];
    return count >= 2 && is_register(last) && is_register(last - 1) &&
           last->reg.value == last[-1].reg.value && last->size >= 32 &&
           decoded->instruction.avx.mask.mode <= ZYDIS_MASK_MODE_DISABLED;
}

/* That of its widest vector register. */
static StoreWidth width_of(const Decoded *decoded)
{
    if (decoded->instruction.meta.category == ZYDIS_CATEGORY_X87_ALU ||
        decoded->instruction.meta.category == ZYDIS_CATEGORY_FCMOV)
        return STORE_WIDTH_X87;
    static const uint8_t widths[ZYDIS_REGCLASS_MAX_VALUE + 1] = {
        [ZYDIS_REGCLASS_X87] = STORE_WIDTH_X87, [ZYDIS_REGCLASS_MMX] = STORE_WIDTH_128,
        [ZYDIS_REGCLASS_XMM] = STORE_WIDTH_128, [ZYDIS_REGCLASS_YMM] = STORE_WIDTH_256,
        [ZYDIS_REGCLASS_ZMM] = STORE_WIDTH_512, [ZYDIS_REGCLASS_TMM] = STORE_WIDTH_512,
    };
    StoreWidth width = STORE_WIDTH_NONE;
    for (unsigned i = 0; i < decoded->instruction.operand_count_visible; i++)
        if (is_register(&decoded->operands[i]))
            width = MAX(width, widths[ZydisRegisterGetClass(decoded->operands[i].reg.value)]);
    return width;
}

static bool has_float_operand(const Decoded *decoded)
{
    for (unsigned i = 0; i < decoded->instruction.operand_count_visible; i++) {
        ZydisElementType type = decoded->operands[i].element_type;
        if (type >= ZYDIS_ELEMENT_TYPE_FLOAT16 && type <= ZYDIS_ELEMENT_TYPE_FLOAT80)
            return true;
    }
    return false;
}

/* Whether it serves the machine, and not the calculation. */
static bool is_housekeeping(const ZydisDecodedInstruction *instruction)
{
    switch (instruction->meta.category) {
    case ZYDIS_CATEGORY_CET:
    case ZYDIS_CATEGORY_CLFLUSHOPT:
    case ZYDIS_CATEGORY_CLWB:
    case ZYDIS_CATEGORY_IO:
    case ZYDIS_CATEGORY_IOSTRINGOP:
    case ZYDIS_CATEGORY_PKU:
    case ZYDIS_CATEGORY_RDPID:
    case ZYDIS_CATEGORY_RDRAND:
    case ZYDIS_CATEGORY_RDSEED:
    case ZYDIS_CATEGORY_RDWRFSGS:
    case ZYDIS_CATEGORY_SYSTEM:
    case ZYDIS_CATEGORY_WAITPKG:
    case ZYDIS_CATEGORY_XSAVE:
    case ZYDIS_CATEGORY_XSAVEOPT:
        return true;
    default:
        break;
    }
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_CLFLUSH:
    case ZYDIS_MNEMONIC_CPUID:
    case ZYDIS_MNEMONIC_FLDCW:
    case ZYDIS_MNEMONIC_FLDENV:
    case ZYDIS_MNEMONIC_FNSTCW:
    case ZYDIS_MNEMONIC_FNSTENV:
    case ZYDIS_MNEMONIC_FWAIT:
    case ZYDIS_MNEMONIC_FXRSTOR:
    case ZYDIS_MNEMONIC_FXRSTOR64:
    case ZYDIS_MNEMONIC_FXSAVE:
    case ZYDIS_MNEMONIC_FXSAVE64:
    case ZYDIS_MNEMONIC_LDMXCSR:
    case ZYDIS_MNEMONIC_STMXCSR:
    case ZYDIS_MNEMONIC_VLDMXCSR:
    case ZYDIS_MNEMONIC_VSTMXCSR:
        return true;
    default:
        return false;
    }
}

static void note_work(const Decoded *decoded, StoreInstruction *out)
{
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    if (out->flow != STORE_FLOW_NEXT || is_housekeeping(instruction))
        return;
    unsigned facts = facts_of(instruction->mnemonic);
    if (instruction->meta.category == ZYDIS_CATEGORY_POP)
        facts |= IS_COPY;
    out->width = width_of(decoded);
    if (out->width == STORE_WIDTH_128 && facts & IS_SCALAR)
        out->width = STORE_WIDTH_SCALAR;
    out->traits |= facts & (IS_COPY | IS_SHUFFLE) ? STORE_ONLY_MOVES : 0;
    out->traits |= facts & IS_DIVISION ? STORE_DIVIDES : 0;
    if (facts & CANCELS_ITSELF && has_one_source_twice(decoded)) {
        out->reads &= STORE_REGISTER_FLAGS;
        out->traits |= out->reads ? 0 : STORE_ONLY_MOVES;
    }
    bool is_transfer = facts & IS_COPY && out->traits & (STORE_LOADS | STORE_STORES);
    if (is_transfer || !(out->reads | out->writes))
        return;
    bool is_float = out->width == STORE_WIDTH_X87 ||
                    (out->width && (facts & IS_FLOAT || has_float_operand(decoded)));
    out->work = is_float ? STORE_WORK_FLOAT : STORE_WORK_INTEGER;
}

static unsigned special_traits(const Decoded *decoded)
{
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    const ZydisDecodedOperand *operands = decoded->operands;
    switch (instruction->meta.category) {
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
        return STORE_PADS;
    case ZYDIS_CATEGORY_PREFETCH:
    case ZYDIS_CATEGORY_PREFETCHWT1:
        return STORE_PREFETCHES;
    case ZYDIS_CATEGORY_SYSCALL:
        return STORE_ENTERS_KERNEL;
    default:
        break;
    }
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_ENDBR32:
    case ZYDIS_MNEMONIC_ENDBR64:
        return STORE_PADS;
    case ZYDIS_MNEMONIC_INT:
        return STORE_ENTERS_KERNEL;
    case ZYDIS_MNEMONIC_LFENCE:
    case ZYDIS_MNEMONIC_MFENCE:
    case ZYDIS_MNEMONIC_SFENCE:
    case ZYDIS_MNEMONIC_PAUSE:
        return STORE_ATOMIC;
    case ZYDIS_MNEMONIC_XCHG:
        return is_register(&operands[0]) && is_register(&operands[1]) ? 0 : STORE_ATOMIC;
    default:
        if (instruction->attributes &
            (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE))
            return STORE_REPEATS;
        return instruction->attributes & ZYDIS_ATTRIB_HAS_LOCK ? STORE_ATOMIC : 0;
    }
}

static unsigned arithmetic_traits(const Decoded *decoded)
{
    const ZydisDecodedOperand *by = &decoded->operands[1];
    switch (decoded->instruction.mnemonic) {
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_INC:
    case ZYDIS_MNEMONIC_DEC:
    case ZYDIS_MNEMONIC_LEA:
    case ZYDIS_MNEMONIC_NEG:
    case ZYDIS_MNEMONIC_CDQE:
    case ZYDIS_MNEMONIC_CWDE:
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_MOVZX:
        return STORE_SUMS;
    case ZYDIS_MNEMONIC_IMUL:
    case ZYDIS_MNEMONIC_MUL:
    case ZYDIS_MNEMONIC_MULX:
        return STORE_MULTIPLIES;
    case ZYDIS_MNEMONIC_SHL:
        if (by->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
            return 0;
        return by->imm.value.u < STORE_MULTIPLYING_SHIFT ? STORE_SUMS : STORE_MULTIPLIES;
    default:
        return 0;
    }
}

static bool narrows(const Decoded *decoded)
{
    const ZydisDecodedOperand *changed = &decoded->operands[0], *by = &decoded->operands[1];
    bool is_by_constant =
        is_register(changed) && changed->size >= 32 && by->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    switch (decoded->instruction.mnemonic) {
    case ZYDIS_MNEMONIC_MOVZX:
        return by->size == 8;
    case ZYDIS_MNEMONIC_AND:
        return is_by_constant && by->imm.value.u >> STORE_NARROW_BITS == 0;
    case ZYDIS_MNEMONIC_SHR:
        return is_by_constant && by->imm.value.u + STORE_NARROW_BITS >= changed->size;
    default:
        return false;
    }
}

static int32_t step_of(const Decoded *decoded)
{
    const ZydisDecodedOperand *changed = &decoded->operands[0], *by = &decoded->operands[1];
    if (!is_register(changed))
        return 0;
    switch (decoded->instruction.mnemonic) {
    case ZYDIS_MNEMONIC_INC:
        return 1;
    case ZYDIS_MNEMONIC_DEC:
        return -1;
    case ZYDIS_MNEMONIC_ADD:
        return by->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? (int32_t)by->imm.value.u : 0;
    case ZYDIS_MNEMONIC_SUB:
        return by->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? (int32_t)-by->imm.value.u : 0;
    case ZYDIS_MNEMONIC_LEA:
        return !by->mem.index && register_bit(by->mem.base) == register_bit(changed->reg.value)
                   ? (int32_t)by->mem.disp.value
                   : 0;
    default:
        return 0;
    }
}

/* Without a frame pointer, `mov rbp, rsp` may still take the address of a local array. */
static void follow_frame(ZydisMnemonic mnemonic, const StoreInstruction *done, FrameState *frame)
{
    if (done->writes & STACK_POINTER)
        frame->has_just_saved_frame_pointer =
            mnemonic == ZYDIS_MNEMONIC_PUSH && done->reads == (STACK_POINTER | FRAME_POINTER);
    else if (mnemonic == ZYDIS_MNEMONIC_MOV && done->reads == STACK_POINTER &&
             done->writes == FRAME_POINTER && !done->addresses_by)
        frame->has_frame_pointer |= frame->has_just_saved_frame_pointer;
}

StoreInstruction x86_classify(const Decoded *decoded, uint64_t address, FrameState *frame)
{
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    StoreInstruction out = {
        .address = address,
        .target = x86_target(instruction, address),
        .step = step_of(decoded),
        .traits = (uint16_t)special_traits(decoded),
        .size = instruction->length,
        .flow = x86_flow(instruction),
    };
    if (out.traits & STORE_ENTERS_KERNEL) {
        out.reads = out.writes = register_bit(ZYDIS_REGISTER_RAX);
    } else if (!(out.traits & STORE_PADS) && out.flow != STORE_FLOW_STOP) {
        note_operands(decoded, frame, &out);
        if (!(out.traits & STORE_PREFETCHES))
            note_work(decoded, &out);
        follow_frame(instruction->mnemonic, &out, frame);
    }
    if (out.work == STORE_WORK_INTEGER && out.reads)
        out.traits |= arithmetic_traits(decoded);
    if (out.writes && narrows(decoded))
        out.traits |= STORE_NARROWS;
    if (out.flow == STORE_FLOW_CALL)
        out.writes = instruction->stack_width == 64 ? CALL_CHANGES : CALL_CHANGES_IN_32_BITS;
    return out;
}
