#include "unwind/row_step.h"

#include "unwind/expression.h"

typedef struct {
    const EhFrame *table;
    StackReader *stack;
    const FrameState *frame;
    bool is_signal_frame;
    RegisterSet never_popped;
    bool has_cfa;
    uint64_t cfa;
} Step;

static bool evaluate(const Step *step, uint64_t expression, const uint64_t *initial,
                     uint64_t *result)
{
    return expression_evaluate(cfi_expression(step->table, expression), step->frame, step->stack,
                               initial, result);
}

static bool find_cfa(Step *step, const CfiRow *row)
{
    if (row->cfa_expression)
        return evaluate(step, row->cfa_expression, NULL, &step->cfa);
    if (!frame_register(step->frame, row->cfa_register, &step->cfa))
        return false;
    step->cfa += row->cfa_offset;
    return true;
}

/* GCC's tables go on naming a register's slot after an epilogue has popped it. */
static bool was_popped(const Step *step, CfiKind kind, uint64_t slot)
{
    uint64_t stack_pointer = step->frame->registers.value[ARCH_STACK_POINTER];
    if (step->is_signal_frame || step->frame->in_call || !step->has_cfa)
        return false;
    if (kind == CFI_AT_EXPRESSION)
        return slot < stack_pointer || slot >= step->cfa;
    return slot < stack_pointer && step->cfa > stack_pointer;
}

static bool recover(const Step *step, uint64_t number, CfiRegister rule, uint64_t *value)
{
    uint64_t slot = step->cfa + rule.operand;
    const uint64_t *cfa = step->has_cfa ? &step->cfa : NULL;
    if (!cfa && (rule.kind == CFI_IS_OFFSET || rule.kind == CFI_AT_OFFSET))
        return false;
    switch (rule.kind) {
    case CFI_UNCHANGED:
        return frame_register(step->frame, number, value);
    case CFI_IS_OFFSET:
        *value = slot;
        return true;
    case CFI_IN_REGISTER:
        return frame_register(step->frame, rule.operand, value);
    case CFI_IS_EXPRESSION:
        return evaluate(step, rule.operand, cfa, value);
    case CFI_AT_EXPRESSION:
        if (!evaluate(step, rule.operand, cfa, &slot))
            return false;
        break;
    case CFI_AT_OFFSET:
        break;
    default:
        return false;
    }
    if (!(step->never_popped & register_bit(number)) && was_popped(step, rule.kind, slot))
        return frame_register(step->frame, number, value);
    return stack_read(step->stack, slot, value);
}

bool row_step(const EhFrame *table, uint64_t address, StackReader *stack, CfiScratch *scratch,
              FrameState *frame, bool may_lose_stack_pointer)
{
    EhFunction function;
    if (!eh_frame_find(table, address, &function))
        return false;
    const CfiRow *row = cfi_row_at(&function, address, scratch);
    Step step = {table, stack, frame, function.is_signal_frame, register_bit(ARCH_PROGRAM_COUNTER)};
    if (!row || row->registers[ARCH_PROGRAM_COUNTER].kind == CFI_UNCHANGED)
        return false;
    if (row->frame_pointer_in_red_zone)
        step.never_popped |= register_bit(ARCH_FRAME_POINTER);
    step.has_cfa = find_cfa(&step, row);
    if (!step.has_cfa && !may_lose_stack_pointer)
        return false;

    FrameState caller = {.in_call = !function.is_signal_frame};
    for (uint64_t number = 0; number < ARCH_REGISTER_COUNT; number++) {
        CfiRegister rule = row->registers[number];
        if (number == ARCH_STACK_POINTER && rule.kind == CFI_UNCHANGED)
            rule = (CfiRegister){CFI_IS_OFFSET, 0};
        /* A leaf's slot is out of reach then, but the next step checks what the register holds. */
        if (number == ARCH_FRAME_POINTER && !step.has_cfa && rule.kind == CFI_AT_OFFSET &&
            !frame->in_call)
            rule.kind = CFI_UNCHANGED;
        if (recover(&step, number, rule, &caller.registers.value[number]))
            caller.known |= register_bit(number);
    }

    RegisterSet needed =
        register_bit(ARCH_PROGRAM_COUNTER) | (step.has_cfa ? register_bit(ARCH_STACK_POINTER) : 0);
    if ((caller.known & needed) != needed)
        return false;
    uint64_t *value = caller.registers.value;
    value[ARCH_PROGRAM_COUNTER] = arch_plain_address(value[ARCH_PROGRAM_COUNTER]);
    if (!step.has_cfa)
        value[ARCH_STACK_POINTER] = frame->registers.value[ARCH_STACK_POINTER];
    *frame = caller;
    return true;
}

bool signal_return_step(StackReader *stack, FrameState *frame)
{
    uint64_t saved = 0;
    if (!ARCH_HAS_LINK_REGISTER || !frame_register(frame, ARCH_STACK_POINTER, &saved))
        return false;
    saved += arch_signal_registers_offset();
    FrameState interrupted = {.known = ALL_REGISTERS};
    for (size_t i = 0; i < ARCH_REGISTER_COUNT; i++) {
        if (!stack_read(stack, saved + i * sizeof(uint64_t), &interrupted.registers.value[i]))
            return false;
    }
    *frame = interrupted;
    return true;
}
