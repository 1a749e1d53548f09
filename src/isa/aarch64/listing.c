#include "isa/listing.h"

#include <capstone.h>
#include <elf.h>
#include <inttypes.h>

#include "isa/aarch64/classes.h"
#include "isa/aarch64/spelling.h"

typedef struct {
    const ListingRequest *request;
    csh capstone;
    cs_insn *decoded;
    GString *text;
    Hindsight hindsight;
    bool *is_literal; /* for each word: an earlier instruction loads it */
} Lister;

static const char *kind_of(const StoreInstruction *instruction)
{
    if (instruction->traits & STORE_LOADS)
        return "load";
    if (instruction->traits & STORE_STORES)
        return "store";
    if (instruction->traits & STORE_ONLY_MOVES)
        return "move";
    static const char *const works[STORE_WORKS] = {"other", "integer", "floating point"};
    return works[instruction->work];
}

static void spell(Lister *lister, uint32_t word, const StoreInstruction *instruction)
{
    if (aarch64_spell(word, lister->text))
        return;
    const uint8_t *bytes = (const uint8_t *)&word;
    size_t size = sizeof word;
    uint64_t address = instruction->address;
    if (cs_disasm_iter(lister->capstone, &bytes, &size, &address, lister->decoded)) {
        const cs_insn *decoded = lister->decoded;
        g_string_printf(lister->text, "%s%s%s", decoded->mnemonic, *decoded->op_str ? " " : "",
                        decoded->op_str);
        return;
    }
    g_string_printf(lister->text, ".inst 0x%08" PRIx32, word);
    if (instruction->flow != STORE_FLOW_STOP)
        g_string_append_printf(lister->text, " // %s%s", is_sve(word) ? "SVE " : "",
                               kind_of(instruction));
}

static void name_addresses(Lister *lister, const Classed *classed)
{
    const ListingRequest *request = lister->request;
    uint64_t target = classed->instruction.target;
    bool is_inner_jump =
        span_holds(request->code, target) && classed->instruction.flow != STORE_FLOW_CALL;
    uint64_t address = target ?: classed->place;
    const char *name = address && !is_inner_jump ? request->name(request->context, address) : NULL;
    const char *last_operand = strrchr(lister->text->str, '#');
    if (target && last_operand) {
        g_string_truncate(lister->text, (size_t)(last_operand - lister->text->str));
        if (name)
            g_string_append(lister->text, name);
        else
            g_string_append_printf(lister->text, "0x%" PRIx64, target);
    } else if (name) {
        g_string_append_printf(lister->text, " // %s", name);
    }
}

static StoreInstruction list_word(Lister *lister, uint32_t word, uint64_t address)
{
    Classed classed = aarch64_classify(word, address, &lister->hindsight);
    Span code = lister->request->code;
    for (uint64_t at = classed.place; at - classed.place < classed.literal_bytes; at += WORD_BYTES)
        if (span_holds(code, at))
            lister->is_literal[(at - code.address) / WORD_BYTES] = true;
    spell(lister, word, &classed.instruction);
    name_addresses(lister, &classed);
    return classed.instruction;
}

static StoreInstruction list_next(Lister *lister, Cursor *rest)
{
    uint64_t address = rest->rest.address;
    size_t size = rest->rest.size < WORD_BYTES ? 1 : WORD_BYTES;
    uint32_t word = (uint32_t)cursor_unsigned(rest, size);
    StoreInstruction out = {.address = address, .size = (uint8_t)size, .flow = STORE_FLOW_STOP};
    g_string_truncate(lister->text, 0);
    if (size < WORD_BYTES)
        g_string_printf(lister->text, ".byte 0x%02" PRIx32, word);
    else if (lister->is_literal[(address - lister->request->code.address) / WORD_BYTES])
        g_string_printf(lister->text, ".word 0x%08" PRIx32, word);
    else
        out = list_word(lister, word, address);
    g_string_truncate(lister->text, STORE_LONGEST_INSTRUCTION_TEXT - 1);
    out.text = g_string_chunk_insert(lister->request->text, lister->text->str);
    return out;
}

GArray *listing_decode(const ListingRequest *request)
{
    Lister lister = {.request = request};
    if (request->machine != EM_AARCH64 ||
        cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &lister.capstone) != CS_ERR_OK)
        return NULL;
    lister.decoded = cs_malloc(lister.capstone);
    lister.text = g_string_new(NULL);
    lister.is_literal = g_new0(bool, request->code.size / WORD_BYTES + 1);

    GArray *instructions = g_array_new(false, false, sizeof(StoreInstruction));
    for (Cursor rest = {request->code}; rest.rest.size > 0;) {
        StoreInstruction instruction = list_next(&lister, &rest);
        g_array_append_val(instructions, instruction);
    }
    g_free(lister.is_literal);
    g_string_free(lister.text, true);
    cs_free(lister.decoded, 1);
    cs_close(&lister.capstone);
    return instructions;
}
