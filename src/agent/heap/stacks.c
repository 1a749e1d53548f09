/* A ledger keeps the trail of its last stack: each frame's registers, and where the walk read them.
 * The next walk goes outwards only until it meets the trail. From there on it would read the same
 * slots again, so if those still hold the same words, the rest of the stack is the same. Comparing
 * them needs no look-up, and no load has to wait for another. */
#include "agent/heap/stacks.h"

#include <link.h>

#include "agent/heap/real.h"
#include "agent/memory.h"
#include "agent/modules.h"
#include "agent/threads.h"

/* Root first. The second half of the array has a walk's new frames, leaf first. */
struct TrailStep {
    Caller frame;
    const uint64_t *frame_pointer_slot; /* where the callee saved it; NULL unless it matters */
    CodeLocation location;
    Rule rule;
    WireHeapRef node;
    WireHeapRef block_site;     /* if it is known */
    bool frame_pointer_matters; /* to the way out from here */
};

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

static KnownCall known_calls[1 << KNOWN_CALL_BITS];
static _Atomic uint32_t generation;
static const struct link_map *last_permanent;

void stacks_begin(void)
{
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next)
        last_permanent = map;
}

void stacks_expect_new_code(void)
{
    generation++;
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

/* Any rule but a table's plain one becomes RULE_NONE. */
__attribute__((noinline)) static void learn_call(Ledger *ledger, KnownCall *known, TrailStep *step)
{
    uint64_t address = step->frame.return_address - 1;
    UnwindModule module = {0};
    step->rule = (Rule){.kind = RULE_NONE};
    /* A traced call's return address leads into the agent, and only the walker sees through it. */
    bool may_be_probe = (agent.analyses & WIRE_TIMING) && extent_holds(real.agent_code, address);
    if (!may_be_probe && modules_find(ledger->walker.path, address, &module) && module.id != 0) {
        uint64_t in_file = address - module.bias;
        Rule rule = rule_compile(&module, in_file, true, &ledger->walker.unwinder.scratch);
        if (!rule.scanned && rule.kind != RULE_FULL_ROW)
            step->rule = rule;
        step->location = location_make(module.id, in_file + (rule.kind == RULE_FIBER_ROOT));
    }

    uint32_t version = known->version & ~1U;
    if (!atomic_compare_exchange_strong(&known->version, &version, version + 1))
        return;
    known->last_generation = is_permanent(address) ? UINT32_MAX : ledger->trail_generation;
    known->return_address = step->frame.return_address;
    known->rule = step->rule.bits;
    known->location = step->location;
    known->version = version + 2;
}

/* Sets the step's rule and location. */
static inline void describe_call(Ledger *ledger, TrailStep *step)
{
    uint64_t address = step->frame.return_address;
    KnownCall *known = &known_calls[address * GOLDEN_RATIO >> (64 - KNOWN_CALL_BITS)];
    uint32_t version = known->version;
    step->rule.bits = known->rule;
    step->location = known->location;
    if (known->return_address != address || known->last_generation < ledger->trail_generation ||
        known->version != (version & ~1U))
        learn_call(ledger, known, step);
}

static StackBounds own_stack(void)
{
    return current_thread ? current_thread->stack : (StackBounds){0};
}

/* Signal frames, realigned frames and generated code take the whole unwinder. */
__attribute__((noinline)) static WireHeapRef walk_in_full(Ledger *ledger)
{
    Registers registers = arch_registers_here();
    const CodeLocation *frames = ledger->walker.frames;
    UnwindResult unwound = walker_walk(&ledger->walker, &registers, own_stack());
    size_t own = 0;
    while (own < unwound.count && location_module(frames[own]) == location_module(frames[0]))
        own++;
    WireHeapRef node = unwound.end == UNWIND_COMPLETE ? WIRE_HEAP_ROOT : WIRE_HEAP_TRUNCATED;
    for (size_t i = unwound.count; i > own; i--)
        node = ledger_node(ledger, node, frames[i - 1]);
    return node;
}

__attribute__((noinline)) static bool grow_trail(Ledger *ledger)
{
    size_t old = ledger->trail_capacity;
    size_t capacity = 2 * old ?: FIRST_TRAIL_CAPACITY;
    TrailStep *trail = old < UNWIND_FRAME_LIMIT ? room_map(2 * capacity * sizeof *trail) : NULL;
    if (!trail)
        return false;
    for (size_t i = 0; i < old; i++) {
        trail[i] = ledger->trail[i];
        trail[capacity + i] = ledger->trail[old + i];
    }
    room_unmap(ledger->trail, 2 * old * sizeof *trail);
    ledger->trail = trail;
    ledger->trail_capacity = capacity;
    return true;
}

/* How many steps are left after the innermost of `count` that has changed; 0 if none has. Going
 * outwards, it reads no word that a walk would not. */
static inline size_t find_change(const TrailStep *trail, size_t count)
{
    for (; count > 0; count--) {
        const TrailStep *step = &trail[count - 1];
        uint64_t slot = step->frame.stack_pointer + (uint64_t)ARCH_RETURN_ADDRESS_SLOT;
        if (*(const uint64_t *)slot != step->frame.return_address ||
            (step->frame_pointer_slot && *step->frame_pointer_slot != step->frame.frame_pointer))
            break;
    }
    return count;
}

/* Whether `frame` is the last of `*depth` steps that all still hold. Drops those that cannot be. */
static inline bool meets_trail(const TrailStep *trail, size_t *depth, const Caller *frame)
{
    while (*depth > 0 && trail[*depth - 1].frame.stack_pointer < frame->stack_pointer)
        --*depth;
    if (*depth == 0)
        return false;
    const TrailStep *step = &trail[*depth - 1];
    if (step->frame.stack_pointer != frame->stack_pointer ||
        step->frame.return_address != frame->return_address ||
        (step->frame_pointer_matters && step->frame.frame_pointer != frame->frame_pointer))
        return false;
    size_t changed = find_change(trail, *depth - 1);
    *depth = changed ?: *depth;
    return changed == 0;
}

static inline bool step_out(Rule rule, StackReader *stack, Caller *frame)
{
    uint64_t base = rule.kind == RULE_FRAME_POINTER ? frame->frame_pointer : frame->stack_pointer;
    uint64_t cfa = base + (uint64_t)rule.cfa_offset;
    if (rule.kind == RULE_NONE || cfa <= frame->stack_pointer)
        return false;
    frame->stack_pointer = cfa;
    return stack_read(stack, cfa + (uint64_t)ARCH_RETURN_ADDRESS_SLOT, &frame->return_address) &&
           (rule.frame_pointer_slot == 0 ||
            stack_read(stack, cfa + (uint64_t)rule.frame_pointer_slot, &frame->frame_pointer));
}

/* Puts the walk's `count` new frames on top of the first `depth` steps. */
static void extend_trail(Ledger *ledger, size_t depth, size_t count)
{
    const TrailStep *fresh = ledger->trail + ledger->trail_capacity;
    for (; count > 0; count--, depth++) {
        const TrailStep *found = &fresh[count - 1];
        TrailStep *step = &ledger->trail[depth];
        TrailStep *caller = depth > 0 ? step - 1 : NULL;
        int64_t slot = found->rule.frame_pointer_slot;
        bool matters = caller && caller->frame_pointer_matters;
        if (caller)
            caller->frame_pointer_slot =
                matters && slot ? (const uint64_t *)(caller->frame.stack_pointer + slot) : NULL;
        step->frame = found->frame;
        step->frame_pointer_matters = found->rule.kind == RULE_FRAME_POINTER || (matters && !slot);
        step->block_site = WIRE_HEAP_NOWHERE;
        step->node = ledger_node(ledger, caller ? caller->node : WIRE_HEAP_ROOT, found->location);
    }
    ledger->trail_depth = depth;
}

/* Makes the trail that of the stack from `frame` out, which is not on its first `depth` steps. */
__attribute__((noinline)) static bool walk_to_trail(Ledger *ledger, size_t depth, Caller frame)
{
    LiveStack stack;
    StackBounds bounds = own_stack();
    live_stack_init(&stack, frame.stack_pointer, bounds.top, bounds.size);
    size_t count = 0;
    do {
        if (depth + count >= ledger->trail_capacity && !grow_trail(ledger))
            return false;
        TrailStep *step = &ledger->trail[ledger->trail_capacity + count++];
        step->frame = frame;
        describe_call(ledger, step);
        if (step->rule.kind == RULE_ROOT || step->rule.kind == RULE_FIBER_ROOT) {
            depth = 0;
            break;
        }
        if (!step_out(step->rule, &stack.reader, &frame))
            return false;
    } while (!meets_trail(ledger->trail, &depth, &frame));
    extend_trail(ledger, depth, count);
    return true;
}

WireHeapRef stacks_site(Ledger *ledger, const Caller *caller, WireHeapKind kind)
{
    uint32_t now = generation;
    if (ledger->trail_generation != now) {
        ledger->trail_generation = now;
        ledger->trail_depth = 0;
    }
    size_t depth = ledger->trail_depth;
    if (!meets_trail(ledger->trail, &depth, caller)) {
        if (!walk_to_trail(ledger, depth, *caller))
            return ledger_site(ledger, walk_in_full(ledger), kind);
        depth = ledger->trail_depth;
    }
    TrailStep *leaf = &ledger->trail[depth - 1];
    if (kind != WIRE_HEAP_BLOCKS)
        return ledger_site(ledger, leaf->node, kind);
    if (!leaf->block_site)
        leaf->block_site = ledger_site(ledger, leaf->node, kind);
    return leaf->block_site;
}
