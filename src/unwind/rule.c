#include "unwind/rule.h"

#include <dwarf.h>

#include "unwind/go_step.h"

enum {
    LONGEST_ENTRY_CODE = 128,
    LONGEST_QUICK_RETURN = 128,
};

static Rule plain_rule(RuleKind kind)
{
    return (Rule){.kind = kind};
}

/* `otherwise` is the kind to use if the shape's numbers do not fit. */
static Rule rule_from_shape(FrameShape shape, RuleKind otherwise)
{
    Rule rule = {.kind = shape.cfa_from_frame_pointer ? RULE_FRAME_POINTER : RULE_STACK_POINTER,
                 .frame_pointer_slot = (int16_t)shape.frame_pointer_slot,
                 .cfa_offset = (int32_t)shape.cfa_offset,
                 RULE_RETURN_SLOT_IS(shape.return_slot)};
    bool fits = rule.cfa_offset == shape.cfa_offset &&
                rule.frame_pointer_slot == shape.frame_pointer_slot &&
                RULE_RETURN_SLOT(rule) == shape.return_slot;
    return fits ? rule : plain_rule(otherwise);
}

/* A rule has no way to name the slot at the CFA itself. */
static bool is_in_slot(CfiRegister saved)
{
    return saved.kind == CFI_AT_OFFSET && saved.operand != 0;
}

static Rule rule_from_row(const CfiRow *row)
{
    CfiRegister return_address = row->registers[ARCH_PROGRAM_COUNTER];
    CfiRegister frame_pointer = row->registers[ARCH_FRAME_POINTER];
    if (return_address.kind == CFI_UNDEFINED)
        return plain_rule(RULE_ROOT);

    bool is_in_link = ARCH_HAS_LINK_REGISTER && return_address.kind == CFI_IN_REGISTER &&
                      return_address.operand == ARCH_LINK_REGISTER;
    bool usual =
        row->cfa_expression == 0 &&
        (row->cfa_register == ARCH_STACK_POINTER || row->cfa_register == ARCH_FRAME_POINTER) &&
        (is_in_link || is_in_slot(return_address)) &&
        (frame_pointer.kind == CFI_UNCHANGED || is_in_slot(frame_pointer)) &&
        !row->frame_pointer_in_red_zone && row->registers[ARCH_STACK_POINTER].kind == CFI_UNCHANGED;
    if (!usual)
        return plain_rule(RULE_FULL_ROW);
    FrameShape shape = {
        .cfa_from_frame_pointer = row->cfa_register == ARCH_FRAME_POINTER,
        .cfa_offset = (int64_t)row->cfa_offset,
        .frame_pointer_slot = (int64_t)frame_pointer.operand,
        .return_slot = is_in_link ? 0 : (int64_t)return_address.operand,
    };
    return rule_from_shape(shape, RULE_FULL_ROW);
}

/* The loader's entry code has no table, so it cannot say that it is the root. */
static bool is_entry_code(const UnwindModule *module, uint64_t address)
{
    uint64_t start = 0;
    uint64_t end = 0;
    eh_frame_gap(&module->eh_frame, address, &start, &end);
    return module->entry >= start && address >= module->entry &&
           end - module->entry <= LONGEST_ENTRY_CODE;
}

/* A return address at the very start of a function, with no call before it, was put there. */
static bool is_planted(const UnwindModule *module, uint64_t return_address)
{
    EhFunction function;
    size_t offset = return_address - module->code.address;
    bool is_start =
        (ARCH_WORD_SIZE == 4 && arch_ends_fiber(module->code.bytes, module->code.size, offset)) ||
        (eh_frame_find(&module->eh_frame, return_address, &function) &&
         function.start == return_address);
    return is_start && !arch_follows_call(module->code.bytes, offset);
}

/* The 32-bit vDSO of newer kernels does not begin a signal frame's entry a byte early. */
static Rule planted_rule(const UnwindModule *module, uint64_t return_address)
{
    EhFunction function;
    bool ends_handler = ARCH_WORD_SIZE == 4 &&
                        eh_frame_find(&module->eh_frame, return_address, &function) &&
                        function.is_signal_frame;
    return plain_rule(ends_handler ? RULE_SIGNAL_RETURN : RULE_FIBER_ROOT);
}

static Rule scanned_rule(FrameShape shape)
{
    Rule rule = rule_from_shape(shape, RULE_NONE);
    if (shape.returns_by_register) {
        rule.kind = RULE_IN_REGISTER;
        rule.cfa_offset = shape.return_register;
    }
    rule.scanned = true;
    return rule;
}

Rule rule_compile_generated(CodeReader *reader, uint64_t address, bool in_call)
{
    FrameShape shape;
    return arch_scan_generated(reader, address, in_call, &shape) ? scanned_rule(shape)
                                                                 : plain_rule(RULE_NONE);
}

typedef struct {
    CodeReader reader;
    Span code;
} FileReader;

static size_t read_file(CodeReader *self, uint64_t offset, uint8_t *to, size_t size)
{
    Span code = ((FileReader *)self)->code;
    if (offset >= code.size)
        return 0;
    size = size < code.size - offset ? size : (size_t)(code.size - offset);
    __builtin_memcpy(to, code.bytes + offset, size);
    return size;
}

/* A file may hold a JIT compiler's work too, as Node.js has V8's builtins. */
static Rule rule_from_code(const UnwindModule *module, size_t offset, bool in_call)
{
    FrameShape shape;
    if (arch_scan_frame(module->code.bytes, module->code.size, offset, in_call, &shape))
        return scanned_rule(shape);
    /* Its frame record would lead to the right caller with the wrong stack pointer. */
    if (shape.is_realigned)
        return plain_rule(RULE_FULL_ROW);
    return rule_compile_generated(&(FileReader){{read_file}, module->code}.reader, offset, in_call);
}

/* Clang before 15 describes an AArch64 prologue only at its end, and an epilogue not at all. That
 * shows as a row which stays the same across a change to its own base register. */
static bool table_lags(Span code, const EhFunction *function, uint64_t address, CfiScratch *scratch)
{
    uint64_t base = scratch->row.cfa_expression ? ARCH_STACK_POINTER : scratch->row.cfa_register;
    uint64_t now[] = {scratch->row.cfa_register, scratch->row.cfa_offset,
                      scratch->row.cfa_expression};
    size_t changed = 0;
    if ((base != ARCH_STACK_POINTER && base != ARCH_FRAME_POINTER) ||
        !arch_last_change(code.bytes, code.size, address - code.address, base, &changed) ||
        code.address + changed < function->start)
        return false;
    const CfiRow *then = cfi_row_at(function, code.address + changed, scratch);
    return then && then->cfa_register == now[0] && then->cfa_offset == now[1] &&
           then->cfa_expression == now[2];
}

/* It also lets the frame's row run on over a quick way out that has no frame. */
static bool returns_without_frame(Span code, size_t offset)
{
    FrameShape shape;
    size_t end = offset + LONGEST_QUICK_RETURN;
    return arch_scan_frame(code.bytes, end < code.size ? end : code.size, offset, false, &shape) &&
           !shape.cfa_from_frame_pointer && shape.cfa_offset == 0 && shape.return_slot == 0;
}

/* The lazy binder's row tells of the words that the PLT pushed only after its first instruction. */
static bool begins_with_frame(Span code, const EhFunction *function, CfiScratch *scratch)
{
    size_t changed = 0;
    uint64_t second = function->start + function->code_alignment;
    const CfiRow *row = cfi_row_at(function, second, scratch);
    return row && row->cfa_offset != 0 &&
           !arch_last_change(code.bytes, code.size, second - code.address, ARCH_STACK_POINTER,
                             &changed);
}

static bool has_rows(const EhFunction *function)
{
    for (Cursor rows = function->instructions; rows.rest.size > 0;)
        if (cursor_byte(&rows) != DW_CFA_nop)
            return true;
    return false;
}

/* In glibc's i386 assembly, memcpy's entry leaves out a push, and strchr's has the wrong sign. */
static bool may_miss_pushes(const EhFunction *function, Rule rule)
{
    return ARCH_WORD_SIZE == 4 && rule.kind == RULE_STACK_POINTER &&
           (rule.cfa_offset < ARCH_WORD_SIZE || !has_rows(function));
}

static Rule rule_from_table(const UnwindModule *module, const EhFunction *function,
                            uint64_t address, bool in_call, CfiScratch *scratch)
{
    const CfiRow *row = cfi_row_at(function, address, scratch);
    Rule rule = row ? rule_from_row(row) : plain_rule(RULE_NONE);
    if (in_call || !row || rule.kind == RULE_ROOT)
        return rule;
    size_t offset = address - module->code.address;
    FrameShape shape;
    if (may_miss_pushes(function, rule) &&
        arch_scan_frame(module->code.bytes, module->code.size, offset, false, &shape) &&
        !shape.cfa_from_frame_pointer && shape.cfa_offset > ARCH_WORD_SIZE)
        return scanned_rule(shape);
    if (!ARCH_HAS_LINK_REGISTER)
        return rule;
    bool is_untrue = address == function->start
                         ? begins_with_frame(module->code, function, scratch)
                         : (rule.cfa_offset != 0 && returns_without_frame(module->code, offset)) ||
                               table_lags(module->code, function, address, scratch);
    return is_untrue ? rule_from_code(module, offset, false) : rule;
}

Rule rule_compile(const UnwindModule *module, uint64_t address, bool in_call, CfiScratch *scratch)
{
    if (!span_holds(module->code, address))
        return plain_rule(RULE_NONE);
    Rule of_go;
    if (module->go && go_rule(module, address, in_call, &of_go))
        return of_go;
    size_t next_instruction = address + in_call - module->code.address;
    ArchLandmark landmark = ARCH_NO_LANDMARK;
    if (ARCH_HAS_LINK_REGISTER)
        landmark = arch_landmark(module->code.bytes, module->code.size, next_instruction, in_call);
    if (landmark == ARCH_SIGNAL_RETURN)
        return plain_rule(RULE_SIGNAL_RETURN);
    EhFunction function;
    bool has_table = eh_frame_find(&module->eh_frame, address, &function);
    if (has_table && function.is_signal_frame)
        return plain_rule(RULE_FULL_ROW);
    if (in_call && (!has_table || function.end == address + 1) && is_planted(module, address + 1))
        return planted_rule(module, address + 1);
    if (has_table)
        return rule_from_table(module, &function, address, in_call, scratch);
    if (landmark == ARCH_GOROUTINE_END || is_entry_code(module, address))
        return plain_rule(RULE_ROOT);
    return rule_from_code(module, next_instruction, in_call);
}
