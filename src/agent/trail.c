#include "agent/trail.h"

#include <dlfcn.h>
#include <link.h>

#include "agent/memory.h"
#include "agent/modules.h"
#include "agent/pages.h"
#include "agent/threads.h"
#include "unwind/hash.h"

/* Leaf first. */
typedef struct NewFrame {
    Caller frame;
    Rule rule;
} NewFrame;

/* What a return address means. Threads share these: `version` is odd while one is written. */
typedef struct {
    _Atomic uint32_t version;
    _Atomic uint32_t last_generation;
    _Atomic uint64_t return_address;
    _Atomic uint64_t rule;
    _Atomic CodeLocation location;
} KnownCall;

enum {
    KNOWN_CALL_BITS = 14,
    FIRST_TRAIL_CAPACITY = 64,
};

_Static_assert(2 * (UNWIND_FRAME_LIMIT - 1) <= UINT16_MAX, "check_count can count them all");

static _Alignas(WIRE_CACHE_LINE) KnownCall known_calls[1 << KNOWN_CALL_BITS];
_Atomic uint32_t trails_generation;
static const struct link_map *last_permanent;

void trails_begin(void)
{
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next)
        last_permanent = map;
}

void trails_expect_new_code(void)
{
    trails_generation++;
}

static bool is_permanent(uint64_t address)
{
    struct dl_find_object object;
    if (_dl_find_object((void *)address, &object) != 0)
        return false;
    const struct link_map *map = _r_debug.r_map;
    while (map != object.dlfo_link_map && map != last_permanent)
        map = map->l_next;
    return map == object.dlfo_link_map;
}

static bool is_plain(Rule rule)
{
    if (rule.kind == RULE_STACK_POINTER || rule.kind == RULE_FRAME_POINTER)
        return !rule.scanned && rule.frame_pointer_slot <= 0 && RULE_RETURN_SLOT(rule) < 0;
    return rule.kind == RULE_ROOT || rule.kind == RULE_FIBER_ROOT;
}

/* Any rule but a table's plain one becomes RULE_NONE. */
__attribute__((noinline)) static CodeLocation learn_call(Trail *trail, KnownCall *known,
                                                         NewFrame *step)
{
    uint64_t address = arch_plain_address(step->frame.return_address) - 1;
    UnwindModule module = {0};
    CodeLocation location = 0;
    step->rule = (Rule){.kind = RULE_NONE};
    /* A traced call's return address leads into the agent, and only the walker sees through it. */
    if (modules_find(trail->walker.path, address, &module) && module.id != 0 &&
        !(module.is_agent && (agent.analyses & WIRE_TIMING))) {
        uint64_t in_file = address - module.bias;
        Rule rule = rule_compile(&module, in_file, true, &trail->walker.unwinder.scratch);
        if (is_plain(rule))
            step->rule = rule;
        location = location_make(module.id, in_file + (rule.kind == RULE_FIBER_ROOT));
    }

    uint32_t version = known->version & ~1U;
    if (!atomic_compare_exchange_strong(&known->version, &version, version + 1))
        return location;
    known->last_generation = is_permanent(address) ? UINT32_MAX : trail->generation;
    known->return_address = step->frame.return_address;
    known->rule = step->rule.bits;
    known->location = location;
    known->version = version + 2;
    return location;
}

/* Sets the step's rule. */
static inline CodeLocation describe_call(Trail *trail, NewFrame *step)
{
    uint64_t address = step->frame.return_address;
    KnownCall *known = &known_calls[hash_bits(address, KNOWN_CALL_BITS)];
    uint32_t version = known->version;
    step->rule.bits = known->rule;
    CodeLocation location = known->location;
    if (known->return_address != address || known->last_generation < trail->generation ||
        known->version != (version & ~1U))
        return learn_call(trail, known, step);
    return location;
}

/* Generated code may change, so its rule is not remembered. Nor does a trail check its callers, so
 * the rule counts only if the frame pointer bears it out. */
__attribute__((noinline)) static bool describe_generated(Trail *trail, NewFrame *step,
                                                         CodeLocation *location)
{
    uint64_t address = arch_plain_address(step->frame.return_address);
    Rule rule = walker_generated_rule(&trail->walker, address);
    uint64_t base =
        rule.kind == RULE_FRAME_POINTER ? step->frame.frame_pointer : step->frame.stack_pointer;
    uint64_t record = base + (uint64_t)rule.cfa_offset + (uint64_t)rule.frame_pointer_slot;
    step->rule = rule;
    *location = location_make(0, address - 1);
    return (rule.kind == RULE_STACK_POINTER || rule.kind == RULE_FRAME_POINTER) &&
           record == step->frame.frame_pointer && RULE_RETURN_SLOT(rule) < 0 &&
           RULE_RETURN_SLOT(rule) == rule.frame_pointer_slot + ARCH_WORD_SIZE;
}

static StackBounds own_stack(void)
{
    return current_thread ? current_thread->stack : (StackBounds){0};
}

/* Signal frames, realigned frames and the rest of generated code take the whole unwinder. */
__attribute__((noinline)) static TrailNews walk_in_full(Trail *trail)
{
    Registers registers = arch_registers_here();
    const CodeLocation *frames = trail->walker.frames;
    UnwindResult unwound = walker_walk(&trail->walker, &registers, own_stack());
    size_t own = 0;
    while (own < unwound.count && location_module(frames[own]) == location_module(frames[0]))
        own++;
    return (TrailNews){unwound.end == UNWIND_COMPLETE ? WIRE_NODE_ROOT : WIRE_NODE_TRUNCATED,
                       frames + own, unwound.count - own, NULL};
}

static size_t trail_size(size_t capacity)
{
    return capacity * (sizeof(TrailStep) + 2 * sizeof(TrailCheck) + sizeof(NewFrame));
}

__attribute__((noinline)) static bool grow_trail(Trail *trail)
{
    size_t old = trail->capacity;
    size_t capacity = 2 * old ?: FIRST_TRAIL_CAPACITY;
    TrailStep *steps = old < UNWIND_FRAME_LIMIT ? pages_map(trail_size(capacity)) : NULL;
    if (!steps)
        return false;
    TrailCheck *checks = (TrailCheck *)(steps + capacity);
    NewFrame *new_frames = (NewFrame *)(checks + 2 * capacity);
    __builtin_memcpy(steps, trail->steps, old * sizeof *steps);
    __builtin_memcpy(checks, trail->checks, 2 * old * sizeof *checks);
    __builtin_memcpy(new_frames, trail->new_frames, old * sizeof *new_frames);
    pages_unmap(trail->steps, trail_size(old));
    trail->steps = steps;
    trail->checks = checks;
    trail->new_frames = new_frames;
    trail->capacity = capacity;
    return true;
}

/* For a stack other than the thread's own, such as a fiber's. */
__attribute__((noinline)) static bool is_readable(uint64_t address, uint64_t *readable_page)
{
    if (address % 8 != 0 ||
        (address / ARCH_SMALLEST_PAGE != *readable_page && !memory_is_readable(address)))
        return false;
    *readable_page = address / ARCH_SMALLEST_PAGE;
    return true;
}

/* The stack is known to be readable from the frame up to `top`. */
static inline bool step_out(Rule rule, Caller *frame, uint64_t top, uint64_t *readable_page)
{
    uint64_t base = rule.kind == RULE_FRAME_POINTER ? frame->frame_pointer : frame->stack_pointer;
    uint64_t cfa = base + (uint64_t)rule.cfa_offset;
    uint64_t return_slot = cfa + (uint64_t)RULE_RETURN_SLOT(rule);
    uint64_t saved_slot = cfa + (uint64_t)rule.frame_pointer_slot;
    if (cfa <= frame->stack_pointer || saved_slot < frame->stack_pointer ||
        (cfa > top &&
         !(is_readable(saved_slot, readable_page) && is_readable(return_slot, readable_page))))
        return false;
    frame->stack_pointer = cfa;
    frame->return_address = *(const uint64_t *)return_slot;
    if (rule.frame_pointer_slot != 0)
        frame->frame_pointer = *(const uint64_t *)saved_slot;
    return true;
}

/* Puts the walk's `count` new frames on top of the first `depth` steps. */
static inline void extend_trail(Trail *trail, size_t depth, size_t count)
{
    TrailStep *step = trail->steps + depth;
    size_t checks = depth > 0 ? step[-1].check_count : 0;
    bool matters = depth > 0 && step[-1].frame_pointer_matters;
    trail->depth = depth + count;
    for (const NewFrame *found = trail->new_frames + count; found-- > trail->new_frames; step++) {
        int64_t saved_at = found->rule.frame_pointer_slot;
        if (step > trail->steps) {
            const Caller *outer = &step[-1].frame;
            const uint8_t *cfa = (const uint8_t *)outer->stack_pointer;
            if (matters && saved_at)
                trail->checks[checks++] =
                    (TrailCheck){(const uint64_t *)(cfa + saved_at), outer->frame_pointer};
            trail->checks[checks++] = (TrailCheck){
                (const uint64_t *)(cfa + RULE_RETURN_SLOT(found->rule)), outer->return_address};
        }
        matters = found->rule.kind == RULE_FRAME_POINTER || (matters && !saved_at);
        *step = (TrailStep){found->frame, WIRE_NODE_NONE, checks, matters};
    }
}

/* Returns how many new frames lie above the `*depth` steps that still hold; 0 if it fails. */
HOT size_t walk_to_trail(Trail *trail, size_t *depth, const Caller *caller)
{
    Caller frame = *caller;
    StackBounds bounds = own_stack();
    uint64_t top = bounds.top - frame.stack_pointer <= bounds.size ? bounds.top : 0;
    uint64_t readable_page = frame.stack_pointer / ARCH_SMALLEST_PAGE;
    size_t count = 0;
    do {
        if (*depth + count >= trail->capacity && !grow_trail(trail))
            return 0;
        NewFrame *found = &trail->new_frames[count];
        found->frame = frame;
        trail->walker.frames[count++] = describe_call(trail, found);
        if (found->rule.kind == RULE_NONE &&
            !describe_generated(trail, found, &trail->walker.frames[count - 1]))
            return 0;
        if (found->rule.kind == RULE_ROOT || found->rule.kind == RULE_FIBER_ROOT) {
            *depth = 0;
            break;
        }
        if (!step_out(found->rule, &frame, top, &readable_page))
            return 0;
    } while (!trail_meets(trail, depth, &frame));
    return count;
}

TrailNews trail_walk(Trail *trail, size_t depth, const Caller *caller)
{
    size_t count = walk_to_trail(trail, &depth, caller);
    if (count == 0)
        return walk_in_full(trail);
    extend_trail(trail, depth, count);
    return (TrailNews){depth > 0 ? trail->steps[depth - 1].node : WIRE_NODE_ROOT,
                       trail->walker.frames, count, trail->steps + depth};
}

bool trail_lacks(Trail *trail, const Caller *caller, const Caller *frame)
{
    size_t depth = trail_fresh_depth(trail);
    if (!trail_meets(trail, &depth, caller)) {
        if (!trail_walk(trail, depth, caller).steps)
            return false;
        depth = trail->depth;
    }
    while (depth-- > 0) {
        const Caller *found = &trail->steps[depth].frame;
        if (found->stack_pointer >= frame->stack_pointer)
            return found->stack_pointer != frame->stack_pointer ||
                   arch_plain_address(found->return_address) !=
                       arch_plain_address(frame->return_address);
    }
    return false;
}
