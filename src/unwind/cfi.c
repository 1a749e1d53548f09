#include "unwind/cfi.h"

#include <dwarf.h>

enum {
    PACKED_OPCODE = 0xc0,
    PACKED_OPERAND = 0x3f,
    /* AArch64's: the return address is signed from here on, or no longer. */
    SET_SIGNED = 0x2b,
    TOGGLE_SIGNED_WITH_PC = 0x2c,
    TOGGLE_SIGNED = 0x2d,
    PLT_BYTES = 16,
    HAS_RED_ZONE = ARCH_WORD_SIZE == 8 && !ARCH_HAS_LINK_REGISTER,
};

typedef struct {
    const EhFunction *function;
    CfiScratch *scratch;
    Cursor code;
    uint64_t location;
    size_t remembered; /* rows that have not been restored */
    size_t kept;       /* the latest of those, for which the scratch has room */
    bool has_stacked_frame_pointer;
} Machine;

static void set_register(Machine *machine, uint64_t number, CfiKind kind, uint64_t operand)
{
    /* Vector registers play no part in finding a caller. */
    if (number < ARCH_REGISTER_COUNT)
        machine->scratch->row.registers[number] = (CfiRegister){kind, operand};
}

static void restore_register(Machine *machine, uint64_t number)
{
    if (number < ARCH_REGISTER_COUNT)
        machine->scratch->row.registers[number] = machine->scratch->initial.registers[number];
}

static uint64_t take_offset(Machine *machine, bool is_signed)
{
    return cursor_leb128(&machine->code, is_signed) * machine->function->data_alignment;
}

static uint64_t take_expression(Machine *machine)
{
    uint64_t address = machine->code.rest.address;
    cursor_split(&machine->code, cursor_uleb(&machine->code));
    return address;
}

static void run_register_instruction(Machine *machine, uint8_t opcode)
{
    uint64_t number = cursor_uleb(&machine->code);
    switch (opcode) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        set_register(machine, number, CFI_AT_OFFSET,
                     take_offset(machine, opcode == DW_CFA_offset_extended_sf));
        break;
    case DW_CFA_GNU_negative_offset_extended:
        set_register(machine, number, CFI_AT_OFFSET, -take_offset(machine, false));
        break;
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        set_register(machine, number, CFI_IS_OFFSET,
                     take_offset(machine, opcode == DW_CFA_val_offset_sf));
        break;
    case DW_CFA_restore_extended:
        restore_register(machine, number);
        break;
    case DW_CFA_undefined:
        set_register(machine, number, CFI_UNDEFINED, 0);
        break;
    case DW_CFA_same_value:
        set_register(machine, number, CFI_UNCHANGED, 0);
        break;
    case DW_CFA_register:
        set_register(machine, number, CFI_IN_REGISTER, cursor_uleb(&machine->code));
        break;
    case DW_CFA_expression:
        set_register(machine, number, CFI_AT_EXPRESSION, take_expression(machine));
        break;
    case DW_CFA_val_expression:
        set_register(machine, number, CFI_IS_EXPRESSION, take_expression(machine));
        break;
    default:
        cursor_fail(&machine->code);
    }
}

static void run_cfa_instruction(Machine *machine, uint8_t opcode)
{
    CfiRow *row = &machine->scratch->row;
    if (opcode == DW_CFA_def_cfa_expression) {
        row->cfa_expression = take_expression(machine);
        return;
    }
    if (opcode != DW_CFA_def_cfa_offset && opcode != DW_CFA_def_cfa_offset_sf) {
        row->cfa_register = cursor_uleb(&machine->code);
        row->cfa_expression = 0;
    }
    if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset)
        row->cfa_offset = cursor_uleb(&machine->code);
    else if (opcode != DW_CFA_def_cfa_register)
        row->cfa_offset = take_offset(machine, true);
}

/* Assembly may remember rows that it never restores, so the oldest make way. */
static void run_state_instruction(Machine *machine, uint8_t opcode)
{
    CfiScratch *scratch = machine->scratch;
    if (opcode == DW_CFA_remember_state) {
        scratch->remembered[machine->remembered++ % CFI_REMEMBERED_ROWS] = scratch->row;
        machine->kept += machine->kept < CFI_REMEMBERED_ROWS;
    } else if (machine->kept > 0) {
        scratch->row = scratch->remembered[--machine->remembered % CFI_REMEMBERED_ROWS];
        machine->kept--;
    } else {
        cursor_fail(&machine->code);
    }
}

static void run_instruction(Machine *machine)
{
    uint8_t opcode = cursor_byte(&machine->code);
    uint8_t packed = opcode & PACKED_OPERAND;
    switch (opcode & PACKED_OPCODE ? opcode & PACKED_OPCODE : opcode) {
    case DW_CFA_advance_loc:
        machine->location += packed * machine->function->code_alignment;
        break;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        machine->location += cursor_unsigned(&machine->code, 1U << (opcode - DW_CFA_advance_loc1)) *
                             machine->function->code_alignment;
        break;
    case DW_CFA_set_loc:
        machine->location =
            eh_frame_read_pointer(&machine->code, machine->function->pointer_encoding);
        break;
    case DW_CFA_offset:
        set_register(machine, packed, CFI_AT_OFFSET, take_offset(machine, false));
        break;
    case DW_CFA_restore:
        restore_register(machine, packed);
        break;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_register:
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
    case DW_CFA_def_cfa_expression:
        run_cfa_instruction(machine, opcode);
        break;
    case DW_CFA_remember_state:
    case DW_CFA_restore_state:
        run_state_instruction(machine, opcode);
        break;
    case DW_CFA_GNU_args_size:
        cursor_uleb(&machine->code);
        break;
    case SET_SIGNED:
        cursor_uleb(&machine->code);
        cursor_sleb(&machine->code);
        break;
    case DW_CFA_nop:
    case TOGGLE_SIGNED: /* every return address is stripped, which does a plain one no harm */
    case TOGGLE_SIGNED_WITH_PC:
        break;
    default:
        run_register_instruction(machine, opcode);
    }
}

static bool stacks_frame_pointer(const CfiRow *row)
{
    CfiRegister saved = row->registers[ARCH_FRAME_POINTER];
    return saved.kind == CFI_AT_OFFSET &&
           (row->cfa_expression || row->cfa_register != ARCH_STACK_POINTER ||
            (int64_t)(row->cfa_offset + saved.operand) >= 0);
}

static bool run_up_to(Machine *machine, Cursor code, uint64_t address)
{
    machine->code = code;
    while (machine->code.rest.size > 0 && machine->location <= address) {
        run_instruction(machine);
        machine->has_stacked_frame_pointer |= stacks_frame_pointer(&machine->scratch->row);
    }
    return !machine->code.failed;
}

/* glibc's lazy binder names a slot above its CFA, which lacks the words that the PLT pushed. */
static void mend_lazy_binder(CfiRow *row)
{
    CfiRegister link = row->registers[ARCH_PROGRAM_COUNTER];
    if (link.kind != CFI_AT_OFFSET || link.operand != PLT_BYTES - sizeof(uint64_t) ||
        row->cfa_register != ARCH_STACK_POINTER || row->cfa_expression)
        return;
    row->cfa_offset += PLT_BYTES;
    for (size_t i = 0; i < ARCH_REGISTER_COUNT; i++) {
        if (row->registers[i].kind == CFI_AT_OFFSET)
            row->registers[i].operand -= PLT_BYTES;
    }
}

/* The caller's program counter is what its return column held. */
static void link_return_address(CfiRow *row, uint8_t column)
{
    if (column > ARCH_PROGRAM_COUNTER) /* none that a sample has */
        row->registers[ARCH_PROGRAM_COUNTER] = (CfiRegister){CFI_IN_REGISTER, column};
    if (column >= ARCH_PROGRAM_COUNTER)
        return;
    CfiRegister *rule = &row->registers[column];
    row->registers[ARCH_PROGRAM_COUNTER] =
        rule->kind == CFI_UNCHANGED ? (CfiRegister){CFI_IN_REGISTER, column} : *rule;
    rule->kind = CFI_UNDEFINED;
    if (ARCH_HAS_LINK_REGISTER)
        mend_lazy_binder(row);
}

const CfiRow *cfi_row_at(const EhFunction *function, uint64_t address, CfiScratch *scratch)
{
    Machine machine = {.function = function, .scratch = scratch, .location = function->start};
    scratch->row = scratch->initial = (CfiRow){.cfa_register = ARCH_REGISTER_COUNT};
    if (!run_up_to(&machine, function->shared_instructions, address))
        return NULL;
    scratch->initial = scratch->row;
    if (!run_up_to(&machine, function->instructions, address))
        return NULL;
    /* Only a slot that the stack has once held can have been popped. */
    scratch->row.frame_pointer_in_red_zone =
        HAS_RED_ZONE && !machine.has_stacked_frame_pointer &&
        scratch->row.registers[ARCH_FRAME_POINTER].kind == CFI_AT_OFFSET;
    link_return_address(&scratch->row, function->return_column);
    return &scratch->row;
}

Cursor cfi_expression(const EhFrame *frame, uint64_t address)
{
    Cursor cursor = cursor_at(frame->data, address);
    return cursor_split(&cursor, cursor_uleb(&cursor));
}
