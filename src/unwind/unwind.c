/* Nearly every frame needs only the stack pointer, the frame pointer and a cached rule, so a walk
 * tracks just those. If it meets a frame that hangs on another register, as the lazy binder's
 * does, it starts again and carries all of them.
 *
 * With a link register, a function may put its frame record anywhere in its frame. So a step by the
 * frame pointer loses the stack pointer, until a table tells where some caller's record lies. */
#include "unwind/unwind.h"

#include "unwind/generated.h"
#include "unwind/go_step.h"
#include "unwind/interpreter.h"
#include "unwind/recent.h"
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

static bool could_be_return_address(Unwinder *unwinder, uint64_t address)
{
    const UnwindModule *module = module_at(unwinder, address - 1);
    if (!module)
        return false;
    uint64_t in_file = address - module->bias;
    if (module->id == 0 || !span_holds(module->code, in_file - 1))
        return true;
    size_t offset = in_file - module->code.address;
    EhFunction function;
    return arch_follows_call(module->code.bytes, offset) ||
           (ARCH_HAS_LINK_REGISTER &&
            arch_landmark(module->code.bytes, module->code.size, offset, true)) ||
           (eh_frame_find(&module->eh_frame, in_file, &function) && function.is_signal_frame);
}

static inline bool knows_stack_pointer(const FrameState *frame)
{
    return !ARCH_HAS_LINK_REGISTER || (frame->known & register_bit(ARCH_STACK_POINTER));
}

static inline bool find_return_address(Rule rule, uint64_t cfa, StackReader *stack,
                                       const FrameState *frame, uint64_t *address)
{
    uint64_t stack_pointer = frame->registers.value[ARCH_STACK_POINTER];
    uint64_t slot = cfa + (uint64_t)RULE_RETURN_SLOT(rule);
    if (ARCH_HAS_LINK_REGISTER && (slot == cfa || slot < stack_pointer))
        return cfa >= stack_pointer && frame_register(frame, ARCH_LINK_REGISTER, address);
    return cfa > stack_pointer && stack_read(stack, slot, address);
}

/* Go keeps its frame record's first word below the stack pointer, where a copy of the stack does
 * not reach, and older releases leave it stale when they move a stack. But the caller's record lies
 * in the same place. */
static inline bool is_go_frame(Rule rule, uint64_t slot, const uint64_t *value)
{
    return ARCH_HAS_LINK_REGISTER && rule.scanned &&
           slot == value[ARCH_STACK_POINTER] - sizeof slot;
}

/* On failure `frame` is unchanged. */
static inline __attribute__((always_inline)) bool rule_step(Rule rule, StackReader *stack,
                                                            FrameState *frame)
{
    uint64_t *value = frame->registers.value;
    RegisterSet known = frame->known & register_bit(ARCH_FRAME_POINTER);
    if (rule.kind == RULE_FRAME_POINTER ? !known : !knows_stack_pointer(frame))
        return false;
    uint64_t base =
        value[rule.kind == RULE_FRAME_POINTER ? ARCH_FRAME_POINTER : ARCH_STACK_POINTER];
    uint64_t cfa = base + (uint64_t)rule.cfa_offset;
    uint64_t return_address = 0;
    if (!find_return_address(rule, cfa, stack, frame, &return_address))
        return false;

    /* Otherwise, a slot below the stack pointer is one that an epilogue has already popped. */
    uint64_t slot = cfa + (uint64_t)rule.frame_pointer_slot;
    if (rule.frame_pointer_slot != 0 && slot >= value[ARCH_STACK_POINTER]) {
        if (!stack_read(stack, slot, &value[ARCH_FRAME_POINTER]))
            return false;
        known = register_bit(ARCH_FRAME_POINTER);
    } else if (rule.frame_pointer_slot != 0 && is_go_frame(rule, slot, value)) {
        value[ARCH_FRAME_POINTER] = cfa - sizeof slot;
        known = register_bit(ARCH_FRAME_POINTER);
    }
    value[ARCH_STACK_POINTER] = cfa;
    value[ARCH_PROGRAM_COUNTER] = arch_plain_address(return_address);
    frame->known = known | register_bit(ARCH_STACK_POINTER) | register_bit(ARCH_PROGRAM_COUNTER);
    frame->in_call = true;
    return true;
}

/* The stack pointer stays, which is at worst too low. */
static bool register_step(Rule rule, FrameState *frame)
{
    uint64_t address = 0;
    if (frame->in_call || !frame_register(frame, (uint64_t)rule.cfa_offset, &address))
        return false;
    frame->registers.value[ARCH_PROGRAM_COUNTER] = address;
    frame->known &= register_bit(ARCH_FRAME_POINTER) | register_bit(ARCH_STACK_POINTER) |
                    register_bit(ARCH_PROGRAM_COUNTER);
    frame->in_call = true;
    return true;
}

/* Runtimes plant return addresses in their frame records, but a word that is found in any other way
 * has to prove itself. */
static bool is_believable_caller(Walk *walk, Rule rule, uint64_t address)
{
    const UnwindModule *module = module_at(walk->unwinder, address - 1);
    if (module && module->id == 0 && rule.kind != RULE_FRAME_POINTER) {
        Detour detour;
        Unwinder *unwinder = walk->unwinder;
        return (unwinder->find_detour &&
                unwinder->find_detour(unwinder->context, module, address, &detour)) ||
               generated_is_returned_to(unwinder, address);
    }
    return could_be_return_address(walk->unwinder, address);
}

/* A rule that no table vouches for counts only if it leads to a believable caller. */
static bool checked_step(Walk *walk, Rule rule)
{
    FrameState caller = walk->frame;
    if (!(rule.kind == RULE_IN_REGISTER ? register_step(rule, &caller)
                                        : rule_step(rule, walk->stack, &caller)))
        return false;
    /* Go plants the return address of a goroutine's first frame, beside a null frame pointer. */
    uint64_t address = caller.registers.value[ARCH_PROGRAM_COUNTER];
    bool ends_chain = !rule.scanned && caller.registers.value[ARCH_FRAME_POINTER] == 0;
    if (!(ends_chain ? module_at(walk->unwinder, address) != NULL
                     : is_believable_caller(walk, rule, address)))
        return false;
    walk->frame = caller;
    return true;
}

/* A function's own calls leave the link register pointing into it, and so into its own file. */
static bool link_is_current(Walk *walk, uint64_t link, uint32_t module_id)
{
    const UnwindModule *caller = module_at(walk->unwinder, link - 1);
    if (!caller || caller->id == 0)
        return false;
    if (caller->id != module_id)
        return could_be_return_address(walk->unwinder, link);
    uint64_t start = caller->bias + caller->code.address;
    return arch_has_just_entered(caller->code.bytes, caller->code.size, link - start,
                                 walk->frame.registers.value[ARCH_PROGRAM_COUNTER] - start);
}

/* For an innermost frame that has no record, or none yet. */
static bool link_step(Walk *walk, uint32_t module_id)
{
    FrameState *frame = &walk->frame;
    uint64_t link = 0;
    uint64_t recorded = 0;
    if (!frame_register(frame, ARCH_LINK_REGISTER, &link))
        return false;
    link = arch_plain_address(link);
    stack_read(walk->stack, frame->registers.value[ARCH_FRAME_POINTER] + sizeof link, &recorded);
    if (link == arch_plain_address(recorded) || !link_is_current(walk, link, module_id))
        return false;
    frame->registers.value[ARCH_PROGRAM_COUNTER] = link;
    frame->known &= register_bit(ARCH_FRAME_POINTER) | register_bit(ARCH_PROGRAM_COUNTER);
    frame->in_call = true;
    return true;
}

static bool record_step(Walk *walk)
{
    FrameState *frame = &walk->frame;
    if (ARCH_HAS_LINK_REGISTER) {
        /* Go's record straddles the stack pointer. */
        if (frame->registers.value[ARCH_FRAME_POINTER] + 8 ==
            frame->registers.value[ARCH_STACK_POINTER])
            frame->registers.value[ARCH_STACK_POINTER] -= 8;
        frame->known &= ~register_bit(ARCH_LINK_REGISTER);
    }
    if (!checked_step(walk, RULE_OF_FRAME_RECORD))
        return false;
    if (ARCH_HAS_LINK_REGISTER)
        frame->known &= ~register_bit(ARCH_STACK_POINTER);
    return true;
}

static Step frame_pointer_step(Walk *walk, uint32_t module_id)
{
    uint64_t frame_pointer = 0;
    if (!frame_register(&walk->frame, ARCH_FRAME_POINTER, &frame_pointer))
        return STEP_FAILED;
    if (frame_pointer == 0 && walk->came_by_frame_pointer)
        return STEP_AT_ROOT;

    /* The register may hold anything, so a wild read is no sign that the copy was too short. */
    bool ran_out = walk->stack->ran_out;
    bool is_linked = ARCH_HAS_LINK_REGISTER && link_step(walk, module_id);
    walk->came_by_frame_pointer =
        !is_linked && frame_pointer % ARCH_WORD_SIZE == 0 && record_step(walk);
    walk->stack->ran_out = ran_out;
    return is_linked || walk->came_by_frame_pointer ? STEP_TAKEN : STEP_FAILED;
}

static Step full_row_step(Walk *walk, const UnwindModule *module, uint64_t address)
{
    /* The size of a frame with SVE registers hangs on the vector length, which no sample has. */
    bool may_lose_stack_pointer = ARCH_HAS_LINK_REGISTER && walk->all_registers;
    if (row_step(&module->eh_frame, address, walk->stack, &walk->unwinder->scratch, &walk->frame,
                 may_lose_stack_pointer))
        return STEP_TAKEN;
    return walk->all_registers || walk->stack->ran_out ? STEP_FAILED : STEP_NEEDS_ALL_REGISTERS;
}

/* For a function whose table counts from the stack pointer, when that is lost. */
static Step step_by_own_record(Walk *walk, const UnwindModule *module, uint64_t address, Rule rule)
{
    EhFunction function;
    if (!ARCH_HAS_LINK_REGISTER || !eh_frame_find(&module->eh_frame, address, &function) ||
        !span_holds(module->code, function.start) ||
        !arch_sets_frame_pointer(module->code.bytes + (function.start - module->code.address),
                                 address - function.start))
        return STEP_FAILED;
    if (rule.kind == RULE_FULL_ROW)
        return frame_pointer_step(walk, module->id);
    if (rule.frame_pointer_slot == 0)
        return STEP_FAILED;
    rule.kind = RULE_FRAME_POINTER;
    rule.cfa_offset = -rule.frame_pointer_slot;
    return checked_step(walk, rule) ? STEP_TAKEN : STEP_FAILED;
}

static Step step(Walk *walk, const UnwindModule *module, uint64_t address, Rule rule)
{
    uint32_t module_id = module->id; /* a checked step may find other modules in its place */
    if (rule.kind == RULE_ROOT || rule.kind == RULE_FIBER_ROOT)
        return STEP_AT_ROOT;
    if (rule.kind == RULE_NONE || (rule.scanned && !checked_step(walk, rule)))
        return frame_pointer_step(walk, module_id);
    walk->came_by_frame_pointer = false;
    if (rule.scanned)
        return STEP_TAKEN;
    if (ARCH_HAS_LINK_REGISTER && rule.kind == RULE_SIGNAL_RETURN)
        return signal_return_step(walk->stack, &walk->frame) ? STEP_TAKEN : STEP_FAILED;
    if (ARCH_WORD_SIZE == 4 && rule.kind == RULE_SIGNAL_RETURN)
        return full_row_step(walk, module, address + 1);
    if (!knows_stack_pointer(&walk->frame) && rule.kind != RULE_FRAME_POINTER)
        return step_by_own_record(walk, module, address, rule);
    if (rule.kind == RULE_FULL_ROW || walk->all_registers)
        return full_row_step(walk, module, address);
    return rule_step(rule, walk->stack, &walk->frame) ? STEP_TAKEN : STEP_FAILED;
}

/* HotSpot's interpreter widens its caller's frame, and keeps the stack pointer that this had just
 * below its own frame record. So a caller that counts from the stack pointer starts there. */
static bool step_from_widened_frame(Walk *walk, Rule rule)
{
    enum {
        WIDEST = 65536 * ARCH_WORD_SIZE, /* a word for each local variable */
    };
    uint64_t *value = walk->frame.registers.value;
    uint64_t widened = value[ARCH_STACK_POINTER];
    uint64_t own_record = widened + (uint64_t)rule.cfa_offset - 2ULL * ARCH_WORD_SIZE;
    uint64_t kept = 0;
    if (ARCH_HAS_LINK_REGISTER || !walk->came_by_frame_pointer || rule.kind != RULE_STACK_POINTER ||
        own_record == value[ARCH_FRAME_POINTER] ||
        widened - 3ULL * ARCH_WORD_SIZE < walk->stack->start ||
        !stack_read(walk->stack, widened - 3ULL * ARCH_WORD_SIZE, &kept) || kept - widened > WIDEST)
        return false;
    value[ARCH_STACK_POINTER] = kept;
    if (checked_step(walk, rule))
        return true;
    value[ARCH_STACK_POINTER] = widened;
    return false;
}

static Step generated_step(Walk *walk)
{
    Rule rule = generated_rule(walk->unwinder, walk->frame.registers.value[ARCH_PROGRAM_COUNTER],
                               walk->frame.in_call);
    if (rule.kind == RULE_NONE ||
        !(step_from_widened_frame(walk, rule) || checked_step(walk, rule)))
        return frame_pointer_step(walk, 0);
    walk->came_by_frame_pointer = false;
    return STEP_TAKEN;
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

static Step step_in_go(Walk *walk, GoWalk *go, Rule rule)
{
    go->stack = walk->stack;
    go->frame = &walk->frame;
    walk->came_by_frame_pointer = false;
    GoStep step = go_step(go, rule);
    return step == GO_STEP_TAKEN     ? STEP_TAKEN
           : step == GO_STEP_AT_ROOT ? STEP_AT_ROOT
                                     : STEP_FAILED;
}

static Step walk_frames(Walk *walk, CodeLocation *frames, size_t capacity, size_t *count)
{
    Unwinder *unwinder = walk->unwinder;
    const UnwindModule *module = NULL;
    Step outcome = STEP_TAKEN;
    /* Some steps add no frame, and a damaged stack can lead those in a circle. */
    size_t steps_left = capacity + UNWIND_FRAME_LIMIT;
    for (*count = 0; outcome == STEP_TAKEN && *count < capacity && steps_left > 0; steps_left--) {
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
        CodeLocation location = location_make(module->id, address + rule_is_planted(rule, in_call));
        if (location - unwinder->interpreter.start < unwinder->interpreter.size)
            location = interpreted_location(&walk->frame, walk->stack, location);
        if (!is_hidden && *count < capacity)
            frames[(*count)++] = location;
        if (rule.kind == RULE_GO)
            outcome = step_in_go(walk, &(GoWalk){module, frames, capacity, count}, rule);
        else
            outcome = module->id != 0 ? step(walk, module, address, rule) : generated_step(walk);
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
            .frame = {.registers = *start, .known = ALL_REGISTERS},
            .all_registers = again,
        };
        outcome = walk_frames(&walk, frames, capacity, &count);
    }

    if (outcome == STEP_AT_ROOT)
        return (UnwindResult){count, UNWIND_COMPLETE};
    bool out_of_stack = outcome == STEP_TAKEN || stack->ran_out;
    return (UnwindResult){count, out_of_stack ? UNWIND_OUT_OF_STACK : UNWIND_NO_RULE};
}
