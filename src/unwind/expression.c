#include "unwind/expression.h"

#include <dwarf.h>

enum {
    DEPTH_LIMIT = 16,
    JUMP_LIMIT = 64,
    SPARE_BITS = 64 - 8 * ARCH_WORD_SIZE, /* every value has the size of an address */
};

typedef struct {
    Span whole;
    Cursor code;
    uint64_t values[DEPTH_LIMIT];
    size_t depth;
    size_t jumps;
} Machine;

static void push(Machine *machine, uint64_t value)
{
    if (machine->depth < DEPTH_LIMIT)
        machine->values[machine->depth++] = value & UINT64_MAX >> SPARE_BITS;
    else
        cursor_fail(&machine->code);
}

static uint64_t pop(Machine *machine)
{
    if (machine->depth > 0)
        return machine->values[--machine->depth];
    cursor_fail(&machine->code);
    return 0;
}

static uint64_t pick(Machine *machine, size_t below)
{
    if (below < machine->depth)
        return machine->values[machine->depth - 1 - below];
    cursor_fail(&machine->code);
    return 0;
}

static int64_t as_signed(uint64_t value)
{
    return (int64_t)(value << SPARE_BITS) >> SPARE_BITS;
}

static uint64_t magnitude(uint64_t value)
{
    return as_signed(value) < 0 ? -(uint64_t)as_signed(value) : value;
}

/* A quotient is signed, and a remainder is not. Both are worked out on words without a sign, which
 * can neither trap nor need the compiler's library. */
static uint64_t divide(Machine *machine, uint8_t opcode, uint64_t left, uint64_t right)
{
    if (right == 0) {
        cursor_fail(&machine->code);
        return 0;
    }
    if (opcode == DW_OP_mod)
        return (uintptr_t)left % (uintptr_t)right;
    uint64_t quotient = (uintptr_t)magnitude(left) / (uintptr_t)magnitude(right);
    return as_signed(left ^ right) < 0 ? -quotient : quotient;
}

static uint64_t combine(Machine *machine, uint8_t opcode, uint64_t left, uint64_t right)
{
    switch (opcode) {
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_div:
    case DW_OP_mod:
        return divide(machine, opcode, left, right);
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_shra:
        return (uint64_t)(as_signed(left) >> (right < 64 ? right : 63));
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_eq:
        return left == right;
    case DW_OP_ne:
        return left != right;
    case DW_OP_ge:
        return as_signed(left) >= as_signed(right);
    case DW_OP_gt:
        return as_signed(left) > as_signed(right);
    case DW_OP_le:
        return as_signed(left) <= as_signed(right);
    case DW_OP_lt:
        return as_signed(left) < as_signed(right);
    default:
        cursor_fail(&machine->code);
        return 0;
    }
}

static uint64_t read_register(Machine *machine, const FrameState *frame, uint64_t number)
{
    uint64_t value = 0;
    if (!frame_register(frame, number, &value))
        cursor_fail(&machine->code);
    return value;
}

static uint64_t read_memory(Machine *machine, StackReader *stack, unsigned size)
{
    uint64_t word = 0;
    if (size > 0 && size <= ARCH_WORD_SIZE && stack_read(stack, pop(machine), &word))
        return word & UINT64_MAX >> (64 - 8 * size);
    cursor_fail(&machine->code);
    return 0;
}

/* The top goes under the next value or two. Returns the one that has to go back on top. */
static uint64_t sink_top(Machine *machine, bool under_two)
{
    uint64_t top = pop(machine);
    uint64_t second = pop(machine);
    uint64_t third = under_two ? pop(machine) : 0;
    push(machine, top);
    if (under_two)
        push(machine, third);
    return second;
}

/* The value that an operation leaves on top. */
static uint64_t run_operation(Machine *machine, uint8_t opcode, const FrameState *frame,
                              StackReader *stack)
{
    Cursor *code = &machine->code;
    uint64_t value = 0;
    switch (opcode) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return opcode - DW_OP_lit0;
    case DW_OP_const1u ... DW_OP_const8s: {
        unsigned size = 1U << ((opcode - DW_OP_const1u) / 2);
        return opcode & 1 ? (uint64_t)cursor_signed(code, size) : cursor_unsigned(code, size);
    }
    case DW_OP_constu:
    case DW_OP_consts:
        return cursor_leb128(code, opcode == DW_OP_consts);
    case DW_OP_reg0 ... DW_OP_reg31: /* not DWARF's, but libgcc takes these for the content */
        return read_register(machine, frame, opcode - DW_OP_reg0);
    case DW_OP_regx:
        return read_register(machine, frame, cursor_uleb(code));
    case DW_OP_breg0 ... DW_OP_breg31:
    case DW_OP_bregx:
        value = opcode == DW_OP_bregx ? cursor_uleb(code) : (uint64_t)opcode - DW_OP_breg0;
        return read_register(machine, frame, value) + cursor_sleb(code);
    case DW_OP_deref:
        return read_memory(machine, stack, ARCH_WORD_SIZE);
    case DW_OP_deref_size:
        return read_memory(machine, stack, cursor_byte(code));
    case DW_OP_plus_uconst:
        value = pop(machine);
        return value + cursor_uleb(code);
    case DW_OP_dup:
    case DW_OP_over:
        return pick(machine, opcode == DW_OP_over);
    case DW_OP_pick:
        return pick(machine, cursor_byte(code));
    case DW_OP_swap:
    case DW_OP_rot:
        return sink_top(machine, opcode == DW_OP_rot);
    case DW_OP_abs:
        return magnitude(pop(machine));
    case DW_OP_neg:
        return -pop(machine);
    case DW_OP_not:
        return ~pop(machine);
    default:
        value = pop(machine);
        return combine(machine, opcode, pop(machine), value);
    }
}

static void jump_if(Machine *machine, bool is_taken)
{
    uint64_t distance = (uint64_t)cursor_signed(&machine->code, 2);
    if (!is_taken || machine->code.failed)
        return;
    machine->code = cursor_at(machine->whole, machine->code.rest.address + distance);
    if (++machine->jumps > JUMP_LIMIT)
        cursor_fail(&machine->code);
}

bool expression_evaluate(Cursor code, const FrameState *frame, StackReader *stack,
                         const uint64_t *initial, uint64_t *result)
{
    Machine machine = {.whole = code.rest, .code = code};
    if (initial)
        push(&machine, *initial);
    while (machine.code.rest.size > 0) {
        uint8_t opcode = cursor_byte(&machine.code);
        if (opcode == DW_OP_drop)
            pop(&machine);
        else if (opcode == DW_OP_skip || opcode == DW_OP_bra)
            jump_if(&machine, opcode == DW_OP_skip || pop(&machine) != 0);
        else if (opcode != DW_OP_nop)
            push(&machine, run_operation(&machine, opcode, frame, stack));
    }
    *result = pop(&machine);
    return !machine.code.failed;
}
