#include "agent/walker.h"

#include "agent/memory.h"
#include "agent/modules.h"

static RuleCache rule_cache;

UnwindResult walker_walk(Walker *walker, const Registers *start, StackBounds bounds)
{
    walker->unwinder.cache = &rule_cache;
    walker->unwinder.find_module = modules_find;
    walker->unwinder.context = walker->path;
    LiveStack stack;
    live_stack_init(&stack, start->value[ARCH_STACK_POINTER], bounds.top, bounds.size);
    return unwind_stack(&walker->unwinder, start, &stack.reader, walker->frames,
                        UNWIND_FRAME_LIMIT);
}
