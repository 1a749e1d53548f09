#include "agent/walker.h"

#include "agent/calls/loaded.h"
#include "agent/envoy/java.h"
#include "agent/memory.h"
#include "agent/modules.h"
#include "agent/timing/probe.h"
#include "unwind/generated.h"
#include "unwind/own_detours.h"
#include "unwind/recent.h"

static RuleCache rule_cache;

/* The jump to a stub may lie between two functions, where no table says what the stack is like. */
static uint64_t past_jump(const UnwindModule *module, uint64_t address)
{
    int64_t distance = 0;
    bool jumps = module->id != 0 && arch_jump_distance((const uint8_t *)(uintptr_t)address,
                                                       module->end - address, &distance);
    return jumps ? address + (uint64_t)distance : address;
}

static bool find_detour(void *context, const UnwindModule *module, uint64_t address, Detour *out)
{
    (void)context;
    if (module->is_agent)
        return probe_find_detour(address, out);
    StubOrigin origin;
    if (!loaded_stub_origin(past_jump(module, address), &origin))
        return false;
    *out = detour_of_stub(origin);
    return true;
}

static void prepare(Walker *walker)
{
    walker->unwinder.cache = &rule_cache;
    walker->unwinder.find_module = modules_find;
    walker->unwinder.find_detour = agent.analyses & WIRE_CALLS ? find_detour : NULL;
    walker->unwinder.context = walker->path;
    walker->unwinder.interpreter = java_interpreter;
}

Rule walker_generated_rule(Walker *walker, uint64_t return_address)
{
    prepare(walker);
    walker->unwinder.recent_count = 0;
    const UnwindModule *module = module_at(&walker->unwinder, return_address - 1);
    if (!module || module->id != 0 || walker->unwinder.find_detour)
        return (Rule){.kind = RULE_NONE};
    return generated_rule(&walker->unwinder, return_address, true);
}

UnwindResult walker_walk(Walker *walker, const Registers *start, StackBounds bounds)
{
    prepare(walker);
    LiveStack stack;
    live_stack_init(&stack, start->value[ARCH_STACK_POINTER], bounds.top, bounds.size);
    return unwind_stack(&walker->unwinder, start, &stack.reader, walker->frames,
                        UNWIND_FRAME_LIMIT);
}
