/* Instructions vary in length, so data among them could put a plain sweep out of step. The flow is
 * therefore followed first, and what it does not reach is fitted into the gaps. */
#include "isa/listing.h"

#include <elf.h>
#include <inttypes.h>

#include "isa/x86/classes.h"

typedef struct {
    const ListingRequest *request;
    ZydisDecoder decoder;
    ZydisFormatter formatter;
    ZydisFormatterFunc print_number; /* these are the formatter's own */
    ZydisFormatterFunc print_size;
    ZydisFormatterFunc print_mnemonic;
} Lister;

enum {
    UNREACHED,
    STARTS,
    CONTINUES
};

/* Marks the instructions from `offset` on, and adds their branches' targets to `pending`. */
static void follow(const ZydisDecoder *decoder, Span code, size_t offset, uint8_t *marks,
                   GArray *pending)
{
    ZydisDecodedInstruction instruction;
    while (offset < code.size && marks[offset] == UNREACHED &&
           ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(decoder, NULL, code.bytes + offset,
                                                      code.size - offset, &instruction)) &&
           !memchr(marks + offset, STARTS, instruction.length)) {
        memset(marks + offset, CONTINUES, instruction.length);
        marks[offset] = STARTS;
        size_t target = x86_target(&instruction, code.address + offset) - code.address;
        if (target < code.size)
            g_array_append_val(pending, target);
        StoreFlow flow = x86_flow(&instruction);
        if (flow == STORE_FLOW_JUMP || flow == STORE_FLOW_RETURN || flow == STORE_FLOW_STOP)
            return;
        offset += instruction.length;
    }
}

/* A mark for each byte. */
static uint8_t *mark_reached(ZydisDecoder decoder, Span code)
{
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, true);
    uint8_t *marks = g_malloc0(code.size);
    g_autoptr(GArray) pending = g_array_new(false, true, sizeof(size_t));
    g_array_set_size(pending, 1);
    for (guint i = 0; i < pending->len; i++)
        follow(&decoder, code, g_array_index(pending, size_t, i), marks, pending);
    return marks;
}

static ZyanStatus print_word(ZydisFormatterBuffer *buffer, ZydisTokenType type, const char *word)
{
    ZyanString *text = NULL;
    ZyanStringView view;
    ZYAN_CHECK(ZydisFormatterBufferAppend(buffer, type));
    ZYAN_CHECK(ZydisFormatterBufferGetString(buffer, &text));
    ZYAN_CHECK(ZyanStringViewInsideBuffer(&view, word));
    return ZyanStringAppend(text, &view);
}

static ZyanStatus print_address(const ZydisFormatter *formatter, ZydisFormatterBuffer *buffer,
                                ZydisFormatterContext *context)
{
    const Lister *lister = context->user_data;
    const ListingRequest *request = lister->request;
    const ZydisDecodedOperand *operand = context->operand;
    bool is_memory = operand->type == ZYDIS_OPERAND_TYPE_MEMORY;
    bool is_thread_local = is_memory && (operand->mem.segment == ZYDIS_REGISTER_FS ||
                                         operand->mem.segment == ZYDIS_REGISTER_GS);
    ZyanU64 address = 0;
    ZYAN_CHECK(ZydisCalcAbsoluteAddress(context->instruction, operand, context->runtime_address,
                                        &address));
    bool is_inner_jump = !is_memory && span_holds(request->code, address) &&
                         context->instruction->mnemonic != ZYDIS_MNEMONIC_CALL;
    const char *name =
        is_thread_local || is_inner_jump ? NULL : request->name(request->context, address);
    if (!name)
        return lister->print_number(formatter, buffer, context);
    return print_word(buffer, ZYDIS_TOKEN_SYMBOL, name);
}

/* Conditions as compilers and other disassemblers spell them: jg, and not jnle. */
static ZyanStatus print_mnemonic(const ZydisFormatter *formatter, ZydisFormatterBuffer *buffer,
                                 ZydisFormatterContext *context)
{
#define CONDITION(NAME, usual)                                                                     \
    [ZYDIS_MNEMONIC_J##NAME] = G_STRINGIFY(j##usual),                                              \
    [ZYDIS_MNEMONIC_SET##NAME] = G_STRINGIFY(set##usual),                                          \
    [ZYDIS_MNEMONIC_CMOV##NAME] = G_STRINGIFY(cmov##usual)
    static const char *const spellings[ZYDIS_MNEMONIC_SETZ + 1] = {
        CONDITION(Z, e),   CONDITION(NZ, ne), CONDITION(NB, ae),
        CONDITION(NBE, a), CONDITION(NL, ge), CONDITION(NLE, g),
    };
    const Lister *lister = context->user_data;
    ZydisMnemonic mnemonic = context->instruction->mnemonic;
    if (mnemonic < G_N_ELEMENTS(spellings) && spellings[mnemonic])
        return print_word(buffer, ZYDIS_TOKEN_MNEMONIC, spellings[mnemonic]);
    return lister->print_mnemonic(formatter, buffer, context);
}

static bool is_size_evident(const ZydisFormatterContext *context)
{
    const ZydisDecodedInstruction *instruction = context->instruction;
    if (context->operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN ||
        instruction->meta.category == ZYDIS_CATEGORY_PREFETCH ||
        instruction->mnemonic == ZYDIS_MNEMONIC_NOP || x86_flow(instruction) != STORE_FLOW_NEXT)
        return true;
    for (unsigned i = 0; i < instruction->operand_count_visible; i++) {
        const ZydisDecodedOperand *other = &context->operands[i];
        if (other->type != ZYDIS_OPERAND_TYPE_REGISTER ||
            other->visibility != ZYDIS_OPERAND_VISIBILITY_EXPLICIT)
            continue;
        bool is_vector =
            other->reg.value >= ZYDIS_REGISTER_XMM0 && other->reg.value <= ZYDIS_REGISTER_ZMM31;
        if (is_vector ? instruction->meta.category != ZYDIS_CATEGORY_CONVERT
                      : other->size == context->operand->size)
            return true;
    }
    return false;
}

/* Left to itself, the formatter gives no size even to the operand of `fld` or `idiv`. */
static ZyanStatus print_size(const ZydisFormatter *formatter, ZydisFormatterBuffer *buffer,
                             ZydisFormatterContext *context)
{
    const Lister *lister = context->user_data;
    return is_size_evident(context) ? ZYAN_STATUS_SUCCESS
                                    : lister->print_size(formatter, buffer, context);
}

/* Returns the function that it replaces. */
static ZydisFormatterFunc hook(Lister *lister, ZydisFormatterFunction which, ZydisFormatterFunc own)
{
    ZydisFormatterSetHook(&lister->formatter, which, (const void **)&own);
    return own;
}

static void set_up_formatter(Lister *lister)
{
    static const ZyanUPointer settings[][2] = {
        {ZYDIS_FORMATTER_PROP_FORCE_SIZE, true},
        {ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, false},
        {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_IMM_SIGNEDNESS, ZYDIS_SIGNEDNESS_AUTO},
    };
    ZydisFormatterInit(&lister->formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        ZydisFormatterSetProperty(&lister->formatter, settings[i][0], settings[i][1]);
    lister->print_number = hook(lister, ZYDIS_FORMATTER_FUNC_PRINT_ADDRESS_ABS, print_address);
    lister->print_mnemonic = hook(lister, ZYDIS_FORMATTER_FUNC_PRINT_MNEMONIC, print_mnemonic);
    lister->print_size = hook(lister, ZYDIS_FORMATTER_FUNC_PRINT_TYPECAST, print_size);
}

static bool spell(Lister *lister, Decoded *decoded, uint64_t address,
                  char text[STORE_LONGEST_INSTRUCTION_TEXT])
{
    ZydisDecodedInstruction *instruction = &decoded->instruction;
    if (instruction->mnemonic == ZYDIS_MNEMONIC_NOP) /* Its second operand means nothing. */
        instruction->operand_count_visible = MIN(instruction->operand_count_visible, 1);
    return ZYAN_SUCCESS(ZydisFormatterFormatInstruction(
        &lister->formatter, instruction, decoded->operands, instruction->operand_count_visible,
        text, STORE_LONGEST_INSTRUCTION_TEXT, address, lister));
}

/* Lists what is at the start of `room`. */
static StoreInstruction list_one(Lister *lister, Span room, FrameState *frame)
{
    StoreInstruction out = {.address = room.address, .size = 1, .flow = STORE_FLOW_STOP};
    char text[STORE_LONGEST_INSTRUCTION_TEXT];
    Decoded decoded;
    if (ZYAN_SUCCESS(ZydisDecoderDecodeFull(&lister->decoder, room.bytes, room.size,
                                            &decoded.instruction, decoded.operands)) &&
        spell(lister, &decoded, room.address, text))
        out = x86_classify(&decoded, room.address, frame);
    else
        g_snprintf(text, sizeof text, ".byte 0x%02" PRIx8, room.bytes[0]);
    out.text = g_string_chunk_insert(lister->request->text, text);
    return out;
}

GArray *listing_decode(const ListingRequest *request)
{
    Lister lister = {.request = request};
    if (request->machine == EM_X86_64)
        ZydisDecoderInit(&lister.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    else if (request->machine == EM_386)
        ZydisDecoderInit(&lister.decoder, ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32);
    else
        return NULL;
    set_up_formatter(&lister);

    Span code = request->code;
    g_autofree uint8_t *marks = mark_reached(lister.decoder, code);
    GArray *instructions = g_array_new(false, false, sizeof(StoreInstruction));
    FrameState frame = {0};
    for (size_t offset = 0; offset < code.size;) {
        Span room = cursor_from(code, offset).rest;
        room.size = MIN(room.size, ZYDIS_MAX_INSTRUCTION_LENGTH);
        const uint8_t *next = memchr(marks + offset + 1, STARTS, room.size - 1);
        if (next)
            room.size = (size_t)(next - marks) - offset;
        StoreInstruction instruction = list_one(&lister, room, &frame);
        g_array_append_val(instructions, instruction);
        offset += instruction.size;
    }
    return instructions;
}
