#include "record/timing/refusal.h"

#include "arch/x86_64_decode.h"
#include "isa/linkage.h"
#include "symbols/sections.h"
#include "unwind/cfi.h"

enum {
    PIECE_LIMIT = 64,
    LINKER_STUB_SIZE = 16,
};

struct Examiner {
    const Module *module;
    GHashTable *loader_slots; /* that module's GOT slots of `loader_functions` */
    /* They find their data by _Unwind_GetCFA, which is one too high above a trampoline. */
    bool has_own_handlers;
    CfiScratch scratch;
};

/* A function, or a linker's stub, that is reached by jumps and so shares the return address. */
typedef struct {
    uint64_t start;
    uint64_t end;
    bool is_stub;
} Piece;

typedef struct {
    Piece at[PIECE_LIMIT];
    size_t count;
} Pieces;

/* They search on behalf of the file that their return address is in. */
static const char *const loader_functions[] = {"dlopen", "dlmopen", "dlsym", "dlvsym", NULL};

Examiner *examiner_new(void)
{
    Examiner *examiner = g_new0(Examiner, 1);
    examiner->loader_slots = g_hash_table_new(NULL, NULL);
    return examiner;
}

void examiner_free(Examiner *examiner)
{
    g_hash_table_unref(examiner->loader_slots);
    g_free(examiner);
}

static void turn_to(Examiner *examiner, const Module *module)
{
    if (examiner->module == module)
        return;
    examiner->module = module;
    g_hash_table_remove_all(examiner->loader_slots);
    bool asks_for_frames = false;
    bool takes_backtraces = false;
    g_autoptr(GHashTable) slots = linkage_slots(module->file.image);
    GHashTableIter each;
    g_hash_table_iter_init(&each, slots);
    for (void *address = NULL, *slot = NULL; g_hash_table_iter_next(&each, &address, &slot);) {
        const char *name = ((const Slot *)slot)->name;
        if (g_strv_contains(loader_functions, name))
            g_hash_table_add(examiner->loader_slots, address);
        asks_for_frames |= g_str_equal(name, "_Unwind_GetCFA");
        takes_backtraces |= g_str_equal(name, "_Unwind_Backtrace");
    }
    /* The unwinder calls that function itself, and exports it. */
    g_autoptr(GHashTable) exports = linkage_exports(module->file.image);
    examiner->has_own_handlers =
        asks_for_frames && !takes_backtraces && !g_hash_table_contains(exports, "_Unwind_GetCFA");
}

static const CfiRow *row_at(Examiner *examiner, uint64_t address)
{
    EhFunction function;
    return eh_frame_find(&examiner->module->eh_frame, address, &function)
               ? cfi_row_at(&function, address, &examiner->scratch)
               : NULL;
}

static bool return_address_is_at(const CfiRow *row, uint64_t base, int64_t displacement)
{
    CfiRegister rule = row->registers[ARCH_PROGRAM_COUNTER];
    return row->cfa_expression == 0 && row->cfa_register == base && rule.kind == CFI_AT_OFFSET &&
           (int64_t)(row->cfa_offset + rule.operand) == displacement;
}

static bool reads_return_address(Examiner *examiner, const X86Instruction *next, uint64_t address)
{
    bool pops = next->map == 0 && (next->opcode & 0xf8) == 0x58;
    /* Neither a lea nor a locked `or $0`, which is a fence, makes use of what is there. */
    bool ignores = next->map == 0 && (next->opcode == 0x8d || next->opcode == 0x83);
    if (!pops &&
        (ignores || (next->base != X86_RSP && next->base != X86_RBP) || next->displacement < 0))
        return false;
    const CfiRow *row = row_at(examiner, address);
    uint64_t base = !pops && next->base == X86_RBP ? ARCH_FRAME_POINTER : ARCH_STACK_POINTER;
    return row && return_address_is_at(row, base, pops ? 0 : next->displacement);
}

static bool is_direct_jump(const X86Instruction *next)
{
    if (next->map == 1)
        return (next->opcode & 0xf0) == 0x80;
    return next->map == 0 &&
           ((next->opcode & 0xf0) == 0x70 || next->opcode == 0xe9 || next->opcode == 0xeb);
}

static void add_piece_at(const Module *module, Pieces *pieces, uint64_t address)
{
    for (size_t i = 0; i < pieces->count; i++)
        if (address >= pieces->at[i].start && address < pieces->at[i].end)
            return;
    if (pieces->count == PIECE_LIMIT)
        return;
    const ElfSection *section = elf_image_code_section(module->file.image, address);
    EhFunction function;
    if (section && g_str_has_prefix(section->name, ".plt"))
        pieces->at[pieces->count++] = (Piece){address, address + LINKER_STUB_SIZE, true};
    else if (eh_frame_find(&module->eh_frame, address, &function))
        pieces->at[pieces->count++] = (Piece){function.start, function.end, false};
}

static Refusal judge_piece(Examiner *examiner, Piece piece, Pieces *pieces)
{
    Cursor code = cursor_at(module_code_at(examiner->module, piece.start), piece.start);
    X86Instruction next;
    while (code.rest.address < piece.end && x86_decode(code.rest.bytes, code.rest.size, &next)) {
        if (reads_return_address(examiner, &next, code.rest.address))
            return REFUSAL_READS_RETURN;
        cursor_take(&code, next.length);
        uint64_t end = code.rest.address;
        if (is_direct_jump(&next))
            add_piece_at(examiner->module, pieces, end + (uint64_t)next.immediate);
        if (next.map != 0 || next.opcode != 0xff || (next.reg & 7) != 4 || !next.rip_relative)
            continue;
        if (g_hash_table_contains(examiner->loader_slots,
                                  GSIZE_TO_POINTER(end + next.displacement)))
            return REFUSAL_ENDS_IN_LOADER;
        if (piece.is_stub)
            break;
    }
    return REFUSAL_NONE;
}

static bool reads_flags(const X86Instruction *next)
{
    uint8_t row = next->opcode & 0xf0; /* jcc, cmovcc and setcc each fill one */
    return next->map == 0 ? row == 0x70
                          : next->map == 1 && (row == 0x40 || row == 0x80 || row == 0x90);
}

/* Of the instructions that compilers use to fetch a value that they spilled, the usual ones. */
static bool loads(const X86Instruction *next)
{
    static const uint8_t one_byte[] = {0x03, 0x0b, 0x23, 0x2b, 0x33, 0x39, 0x3b, 0x63, 0x8a, 0x8b};
    static const uint8_t two_byte[] = {0x10, 0x28, 0x58, 0x59, 0x6e, 0x6f, 0xaf, 0xb6, 0xb7};
    return (next->map == 0 && memchr(one_byte, next->opcode, sizeof one_byte)) ||
           (next->map == 1 && memchr(two_byte, next->opcode, sizeof two_byte));
}

/* The seldom-run part of a function that has no frame looks like a function. But it may inherit
 * the flags, or values below the stack pointer, and the probe keeps neither. */
static bool inherits_state(const Module *module, uint64_t start, uint64_t end)
{
    Cursor code = cursor_at(module_code_at(module, start), start);
    X86Instruction next;
    while (code.rest.address < end && x86_decode(code.rest.bytes, code.rest.size, &next)) {
        if (code.rest.address == start && reads_flags(&next))
            return true;
        if (next.base == X86_RSP && next.displacement < 0)
            return loads(&next);
        cursor_take(&code, next.length);
    }
    return false;
}

Refusal examiner_judge(Examiner *examiner, const Module *module, uint64_t address, uint64_t size)
{
    turn_to(examiner, module);
    if (examiner->has_own_handlers)
        return REFUSAL_OWN_HANDLERS;
    const CfiRow *entry = row_at(examiner, address);
    if (address == elf_image_entry(module->file.image) ||
        (entry && !return_address_is_at(entry, ARCH_STACK_POINTER, 0)) ||
        inherits_state(module, address, address + size))
        return REFUSAL_NOT_CALLED;
    Pieces pieces = {{{address, address + size}}, 1};
    Refusal refusal = REFUSAL_NONE;
    for (size_t i = 0; i < pieces.count && refusal == REFUSAL_NONE; i++)
        refusal = judge_piece(examiner, pieces.at[i], &pieces);
    return refusal;
}
