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

/* Root first. */
struct TrailStep {
    Caller frame;
    WireHeapRef node;
    uint16_t check_count;       /* so many prove the way out from here */
    bool frame_pointer_matters; /* to that way */
};

/* A return address, or a saved frame pointer that matters. Root first. */
struct TrailCheck {
    const uint64_t *slot;
    uint64_t word;
};

/* Leaf first. */
struct NewFrame {
    Caller frame;
    CodeLocation location;
    Rule rule;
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

_Static_assert(2 * (UNWIND_FRAME_LIMIT - 1) <= UINT16_MAX, "check_count can count them all");

static _Alignas(WIRE_CACHE_LINE) KnownCall known_calls[1 << KNOWN_CALL_BITS];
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

static bool is_plain(Rule rule)
{
    if (rule.kind == RULE_STACK_POINTER || rule.kind == RULE_FRAME_POINTER)
        return !rule.scanned && rule.frame_pointer_slot <= 0 && RULE_RETURN_SLOT(rule) < 0;
    return rule.kind == RULE_ROOT || rule.kind == RULE_FIBER_ROOT;
}

/* Any rule but a table's plain one becomes RULE_NONE. */
__attribute__((noinline)) static void learn_call(Ledger *ledger, KnownCall *known, NewFrame *step)
{
    uint64_t address = arch_plain_address(step->frame.return_address) - 1;
    UnwindModule module = {0};
    step->rule = (Rule){.kind = RULE_NONE};
    /* A traced call's return address leads into the agent, and only the walker sees through it. */
    bool may_be_probe = (agent.analyses & WIRE_TIMING) && extent_holds(real.agent_code, address);
    if (!may_be_probe && modules_find(ledger->walker.path, address, &module) && module.id != 0) {
        uint64_t in_file = address - module.bias;
        Rule rule = rule_compile(&module, in_file, true, &ledger->walker.unwinder.scratch);
        if (is_plain(rule))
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
static inline void describe_call(Ledger *ledger, NewFrame *step)
{
    uint64_t address = step->frame.return_address;
    KnownCall *known = &known_calls[hash_bits(address, KNOWN_CALL_BITS)];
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

static size_t trail_size(size_t capacity)
{
    return capacity * (sizeof(TrailStep) + 2 * sizeof(TrailCheck) + sizeof(NewFrame));
}

__attribute__((noinline)) static bool grow_trail(Ledger *ledger)
{
    size_t old = ledger->trail_capacity;
    size_t capacity = 2 * old ?: FIRST_TRAIL_CAPACITY;
    TrailStep *trail = old < UNWIND_FRAME_LIMIT ? room_map(trail_size(capacity)) : NULL;
    if (!trail)
        return false;
    TrailCheck *checks = (TrailCheck *)(trail + capacity);
    NewFrame *new_frames = (NewFrame *)(checks + 2 * capacity);
    __builtin_memcpy(trail, ledger->trail, old * sizeof *trail);
    __builtin_memcpy(checks, ledger->checks, 2 * old * sizeof *checks);
    __builtin_memcpy(new_frames, ledger->new_frames, old * sizeof *new_frames);
    room_unmap(ledger->trail, trail_size(old));
    ledger->trail = trail;
    ledger->checks = checks;
    ledger->new_frames = new_frames;
    ledger->trail_capacity = capacity;
    return true;
}

/* The number, from 1, of the innermost of `count` checks that fails; 0 if none does. Going
 * outwards, it reads no word that a walk would not. */
static inline size_t find_change(const TrailCheck *checks, size_t count)
{
    const TrailCheck *end = checks + count;
    for (; end - checks >= 4; end -= 4) {
        if (*end[-1].slot != end[-1].word || *end[-2].slot != end[-2].word ||
            *end[-3].slot != end[-3].word || *end[-4].slot != end[-4].word)
            break;
    }
    while (end > checks && *end[-1].slot == end[-1].word)
        end--;
    return (size_t)(end - checks);
}

/* Whether `frame` is the last of `*depth` steps that all still hold. Drops those that cannot be. */
HOT bool meets_trail(const Ledger *ledger, size_t *depth, const Caller *frame)
{
    const TrailStep *trail = ledger->trail;
    while (*depth > 0 && trail[*depth - 1].frame.stack_pointer < frame->stack_pointer)
        --*depth;
    if (*depth == 0)
        return false;
    const TrailStep *step = &trail[*depth - 1];
    if (step->frame.return_address != frame->return_address ||
        step->frame.stack_pointer != frame->stack_pointer ||
        (step->frame_pointer_matters && step->frame.frame_pointer != frame->frame_pointer))
        return false;
    size_t changed = find_change(ledger->checks, step->check_count);
    if (changed == 0)
        return true;
    while (trail[*depth - 1].check_count >= changed)
        --*depth;
    return false;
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
static inline void extend_trail(Ledger *ledger, size_t depth, size_t count)
{
    TrailStep *step = ledger->trail + depth;
    WireHeapRef node = depth > 0 ? step[-1].node : WIRE_HEAP_ROOT;
    size_t checks = depth > 0 ? step[-1].check_count : 0;
    bool matters = depth > 0 && step[-1].frame_pointer_matters;
    ledger->trail_depth = depth + count;
    for (const NewFrame *found = ledger->new_frames + count; found-- > ledger->new_frames; step++) {
        int64_t saved_at = found->rule.frame_pointer_slot;
        if (step > ledger->trail) {
            const Caller *outer = &step[-1].frame;
            const uint8_t *cfa = (const uint8_t *)outer->stack_pointer;
            if (matters && saved_at)
                ledger->checks[checks++] =
                    (TrailCheck){(const uint64_t *)(cfa + saved_at), outer->frame_pointer};
            ledger->checks[checks++] = (TrailCheck){
                (const uint64_t *)(cfa + RULE_RETURN_SLOT(found->rule)), outer->return_address};
        }
        matters = found->rule.kind == RULE_FRAME_POINTER || (matters && !saved_at);
        node = ledger_node(ledger, node, found->location);
        *step = (TrailStep){found->frame, node, checks, matters};
    }
}

/* Makes the trail that of the stack from `caller` out, which is not on its first `depth` steps. */
HOT bool walk_to_trail(Ledger *ledger, size_t depth, const Caller *caller)
{
    Caller frame = *caller;
    StackBounds bounds = own_stack();
    uint64_t top = bounds.top - frame.stack_pointer <= bounds.size ? bounds.top : 0;
    uint64_t readable_page = frame.stack_pointer / ARCH_SMALLEST_PAGE;
    size_t count = 0;
    do {
        if (depth + count >= ledger->trail_capacity && !grow_trail(ledger))
            return false;
        NewFrame *found = &ledger->new_frames[count++];
        found->frame = frame;
        describe_call(ledger, found);
        if (found->rule.kind == RULE_NONE)
            return false;
        if (found->rule.kind == RULE_ROOT || found->rule.kind == RULE_FIBER_ROOT) {
            depth = 0;
            break;
        }
        if (!step_out(found->rule, &frame, top, &readable_page))
            return false;
    } while (!meets_trail(ledger, &depth, &frame));
    extend_trail(ledger, depth, count);
    return true;
}

__attribute__((noinline)) static WireHeapRef walk(Ledger *ledger, size_t depth,
                                                  const Caller *caller)
{
    return walk_to_trail(ledger, depth, caller) ? ledger->trail[ledger->trail_depth - 1].node
                                                : walk_in_full(ledger);
}

WireHeapRef stacks_node(Ledger *ledger, const Caller *caller)
{
    uint32_t now = generation;
    if (ledger->trail_generation != now) {
        ledger->trail_generation = now;
        ledger->trail_depth = 0;
    }
    size_t depth = ledger->trail_depth;
    if (meets_trail(ledger, &depth, caller))
        return ledger->trail[depth - 1].node;
    return walk(ledger, depth, caller);
}
