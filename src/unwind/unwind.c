/* Nearly every frame needs only the stack pointer, the frame pointer and a cached rule, so a walk
 * tracks just those. If it meets a frame that hangs on another register, as the lazy binder's
 * does, it starts again and carries all of them. */
#include "unwind/unwind.h"

#include "unwind/row_step.h"

typedef enum {
    STEP_TAKEN,
    STEP_AT_ROOT,
    STEP_FAILED,
    STEP_NEEDS_ALL_REGISTERS,
} Step;

typedef struct {
    Unwinder *unwinder;
    StackReader *stack;
    FrameState frame;
    bool all_registers;
    bool came_by_frame_pointer;
    size_t handler_frames; /* those inside the frame that was last interrupted by a signal */
} Walk;

static bool module_holds(const UnwindModule *module, uint64_t address)
{
    return address - module->start < module->end - module->start;
}

/* Valid until UNWIND_RECENT_MODULES others have been found. */
static const UnwindModule *module_at(Unwinder *unwinder, uint64_t address)
{
    for (size_t i = 0; i < unwinder->recent_count && i < UNWIND_RECENT_MODULES; i++) {
        if (module_holds(&unwinder->recent[i], address))
            return &unwinder->recent[i];
    }
    UnwindModule found = {0};
    if (!unwinder->find_module(unwinder->context, address, &found))
        return NULL;
    UnwindModule *module = &unwinder->recent[unwinder->recent_count++ % UNWIND_RECENT_MODULES];
    *module = found;
    return module;
}

static bool could_be_return_address(Unwinder *unwinder, uint64_t address)
{
    const UnwindModule *module = module_at(unwinder, address - 1);
    if (!module)
        return false;
    uint64_t in_file = address - module->bias;
    if (!span_holds(module->code, in_file - 1))
        return true;
    EhFunction function;
    return arch_follows_call(module->code.bytes, in_file - module->code.address) ||
           (eh_frame_find(&module->eh_frame, in_file, &function) && function.is_signal_frame);
}

/* On failure `frame` is unchanged. */
static inline bool rule_step(Rule rule, StackReader *stack, FrameState *frame)
{
    uint64_t *value = frame->registers.value;
    uint32_t known = frame->known & register_bit(ARCH_FRAME_POINTER);
    if (rule.kind == RULE_FRAME_POINTER && !known)
        return false;
    uint64_t base =
        value[rule.kind == RULE_FRAME_POINTER ? ARCH_FRAME_POINTER : ARCH_STACK_POINTER];
    uint64_t cfa = base + (uint64_t)rule.cfa_offset;
    uint64_t return_address = 0;
    if (cfa <= value[ARCH_STACK_POINTER] ||
        !stack_read(stack, cfa + (uint64_t)ARCH_RETURN_ADDRESS_SLOT, &return_address))
        return false;

    /* A slot below the stack pointer is one that an epilogue has already popped. */
    uint64_t slot = cfa + (uint64_t)rule.frame_pointer_slot;
    if (rule.frame_pointer_slot != 0 && slot >= value[ARCH_STACK_POINTER]) {
        if (!stack_read(stack, slot, &value[ARCH_FRAME_POINTER]))
            return false;
        known = register_bit(ARCH_FRAME_POINTER);
    }
    value[ARCH_STACK_POINTER] = cfa;
    value[ARCH_PROGRAM_COUNTER] = return_address;
    frame->known = known | register_bit(ARCH_STACK_POINTER) | register_bit(ARCH_PROGRAM_COUNTER);
    frame->in_call = true;
    return true;
}

/* A rule that no table vouches for counts only if it leads to a believable caller. */
static bool checked_step(Walk *walk, Rule rule)
{
    FrameState caller = walk->frame;
    if (!rule_step(rule, walk->stack, &caller))
        return false;
    /* Go plants the return address of a goroutine's first frame, beside a null frame pointer. */
    uint64_t address = caller.registers.value[ARCH_PROGRAM_COUNTER];
    bool ends_chain = !rule.scanned && caller.registers.value[ARCH_FRAME_POINTER] == 0;
    if (!(ends_chain ? module_at(walk->unwinder, address) != NULL
                     : could_be_return_address(walk->unwinder, address)))
        return false;
    walk->frame = caller;
    return true;
}

static Step frame_pointer_step(Walk *walk)
{
    static const Rule chain = {
        .kind = RULE_FRAME_POINTER, .frame_pointer_slot = -16, .cfa_offset = 16};
    uint64_t frame_pointer = 0;
    if (!frame_register(&walk->frame, ARCH_FRAME_POINTER, &frame_pointer))
        return STEP_FAILED;
    if (frame_pointer == 0 && walk->came_by_frame_pointer)
        return STEP_AT_ROOT;

    /* The register may hold anything, so a wild read is no sign that the copy was too short. */
    bool ran_out = walk->stack->ran_out;
    walk->came_by_frame_pointer = frame_pointer % 8 == 0 && checked_step(walk, chain);
    walk->stack->ran_out = ran_out;
    return walk->came_by_frame_pointer ? STEP_TAKEN : STEP_FAILED;
}

static Step full_row_step(Walk *walk, const UnwindModule *module, uint64_t address)
{
    if (row_step(&module->eh_frame, address, walk->stack, &walk->unwinder->scratch, &walk->frame))
        return STEP_TAKEN;
    return walk->all_registers || walk->stack->ran_out ? STEP_FAILED : STEP_NEEDS_ALL_REGISTERS;
}

static Step step(Walk *walk, const UnwindModule *module, uint64_t address, Rule rule)
{
    if (rule.kind == RULE_ROOT || rule.kind == RULE_FIBER_ROOT)
        return STEP_AT_ROOT;
    if (rule.kind == RULE_NONE || (rule.scanned && !checked_step(walk, rule)))
        return frame_pointer_step(walk);
    walk->came_by_frame_pointer = false;
    if (rule.scanned)
        return STEP_TAKEN;
    if (rule.kind == RULE_FULL_ROW || walk->all_registers)
        return full_row_step(walk, module, address);
    return rule_step(rule, walk->stack, &walk->frame) ? STEP_TAKEN : STEP_FAILED;
}

/* Of the return addresses, only those in the agent or in no file can be a detour's. */
static inline bool find_detour(const Walk *walk, const UnwindModule *module, Detour *out)
{
    const Unwinder *unwinder = walk->unwinder;
    return unwinder->find_detour && (!walk->frame.in_call || module->id == 0 || module->is_agent) &&
           unwinder->find_detour(unwinder->context, module,
                                 walk->frame.registers.value[ARCH_PROGRAM_COUNTER], out);
}

/* Moves to the place that the detour stands for. All that a probe called is part of the probe. */
static void take_detour(Walk *walk, Detour detour, CodeLocation *frames, size_t *count)
{
    FrameState *frame = &walk->frame;
    bool is_to_come = detour.kind == DETOUR_TRAMPOLINE && frame->in_call;
    if (detour.kind != DETOUR_MOVED && !is_to_come) {
        *count = walk->handler_frames;
        if (*count == 0)
            frames[(*count)++] = LOCATION_PROBE;
    }
    if (detour.kind == DETOUR_ROUTINE)
        return;
    frame->registers.value[ARCH_PROGRAM_COUNTER] = detour.address;
    frame->registers.value[ARCH_STACK_POINTER] += detour.pushed;
    frame->in_call = detour.kind == DETOUR_TRAMPOLINE;
}

/* `last` is the likeliest, or NULL. */
static inline const UnwindModule *current_module(const Walk *walk, const UnwindModule *last)
{
    uint64_t address = walk->frame.registers.value[ARCH_PROGRAM_COUNTER] - walk->frame.in_call;
    return last && module_holds(last, address) ? last : module_at(walk->unwinder, address);
}

static Step walk_frames(Walk *walk, CodeLocation *frames, size_t capacity, size_t *count)
{
    Unwinder *unwinder = walk->unwinder;
    const UnwindModule *module = NULL;
    Step outcome = STEP_TAKEN;
    for (*count = 0; outcome == STEP_TAKEN && *count < capacity;) {
        if (!walk->frame.in_call)
            walk->handler_frames = *count;
        module = current_module(walk, module);
        Detour detour;
        bool is_hidden = false;
        if (module && find_detour(walk, module, &detour)) {
            take_detour(walk, detour, frames, count);
            is_hidden = detour.kind == DETOUR_ROUTINE;
            module = current_module(walk, module);
        }
        if (!module)
            return STEP_FAILED;

        bool in_call = walk->frame.in_call;
        uint64_t address =
            walk->frame.registers.value[ARCH_PROGRAM_COUNTER] - in_call - module->bias;
        Rule rule = {.kind = RULE_NONE};
        if (module->id != 0)
            rule = rule_for(unwinder->cache, module, address, in_call, &unwinder->scratch);
        if (!is_hidden && *count < capacity)
            frames[(*count)++] =
                location_make(module->id, address + (rule.kind == RULE_FIBER_ROOT));
        outcome = step(walk, module, address, rule);
    }
    return outcome;
}

UnwindResult unwind_stack(Unwinder *unwinder, const Registers *start, StackReader *stack,
                          CodeLocation *frames, size_t capacity)
{
    unwinder->recent_count = 0;
    size_t count = 0;
    Step outcome = STEP_NEEDS_ALL_REGISTERS;
    for (bool again = false; outcome == STEP_NEEDS_ALL_REGISTERS; again = true) {
        Walk walk = {
            .unwinder = unwinder,
            .stack = stack,
            .frame = {.registers = *start, .known = (1U << ARCH_REGISTER_COUNT) - 1},
            .all_registers = again,
        };
        outcome = walk_frames(&walk, frames, capacity, &count);
    }

    if (outcome == STEP_AT_ROOT)
        return (UnwindResult){count, UNWIND_COMPLETE};
    bool out_of_stack = outcome == STEP_TAKEN || stack->ran_out;
    return (UnwindResult){count, out_of_stack ? UNWIND_OUT_OF_STACK : UNWIND_NO_RULE};
}
