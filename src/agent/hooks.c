#include "agent/hooks.h"

#include "agent/modules.h"
#include "agent/timing/probe.h"
#include "agent/walker.h"

/* The C library's own, which neither a sanitizer nor libfaketime replaces. */
static __typeof__(clock_gettime) *read_clock;

__attribute__((constructor)) static void find_clock(void)
{
    read_clock = hook_find_next("__clock_gettime", "GLIBC_PRIVATE");
}

int64_t hook_now_ns(void)
{
    struct timespec now;
    if (!read_clock || read_clock(CLOCK_MONOTONIC, &now) != 0)
        return agent_clock_ns(CLOCK_MONOTONIC);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

bool hook_send(WireHeader *header, size_t size, const void *tail, size_t tail_size)
{
    if (!current_thread || !agent_is_recording())
        return false;
    *header = agent_header_at(header->type, hook_now_ns());
    return wire_send(agent.channel, header, size, tail, tail_size);
}

/* A signal handler may interrupt a hook and call another. One that jumps out leaves the claim
 * behind, so a claim from deeper in the stack than the caller is void. */
static Walker *claim_walker(uint64_t stack_pointer)
{
    AgentThread *thread = current_thread;
    if (!thread || !agent_is_recording() || thread->hook_walker_claim > stack_pointer)
        return NULL;
    thread->hook_walker_claim = stack_pointer;
    atomic_signal_fence(memory_order_seq_cst);
    return &thread->hook_walker;
}

static void release_walker(void)
{
    atomic_signal_fence(memory_order_seq_cst);
    current_thread->hook_walker_claim = 0;
}

/* A function that ends by jumping to a hook, as an unlock at the end of a scope does, is off the
 * stack already. But its caller's instruction names it. Returns 0 if the hook was called directly.
 */
static CodeLocation function_that_jumped(const Unwinder *unwinder, CodeLocation caller)
{
    for (size_t i = 0; i < unwinder->recent_count && i < UNWIND_RECENT_MODULES; i++) {
        const UnwindModule *module = &unwinder->recent[i];
        Span code = module->code;
        size_t offset = 0;
        EhFunction function;
        if (module->id == location_module(caller) && span_holds(code, location_address(caller)) &&
            arch_called_function(code.bytes, code.size, location_address(caller) + 1 - code.address,
                                 &offset) &&
            eh_frame_find(&module->eh_frame, code.address + offset, &function) &&
            function.start == code.address + offset)
            return location_make(module->id, function.start);
    }
    return 0;
}

bool hook_send_with_stack(WireHeader *header, size_t size, uint32_t *unwind_end)
{
    Registers registers = arch_registers_here();
    Walker *walker = claim_walker(registers.value[ARCH_STACK_POINTER]);
    if (!walker)
        return false;
    UnwindResult unwound = walker_walk(walker, &registers, current_thread->stack);
    size_t own = 0;
    while (own < unwound.count &&
           location_module(walker->frames[own]) == location_module(walker->frames[0]))
        own++;
    CodeLocation jumped = own > 0 && own < unwound.count
                              ? function_that_jumped(&walker->unwinder, walker->frames[own])
                              : 0;
    if (jumped)
        walker->frames[--own] = jumped;
    *unwind_end = unwound.end;
    bool sent =
        hook_send(header, size, walker->frames + own, (unwound.count - own) * sizeof(CodeLocation));
    release_walker();
    return sent;
}

uint64_t hook_locate(const void *address)
{
    Walker *walker = claim_walker((uintptr_t)__builtin_frame_address(0));
    if (!walker)
        return 0;
    /* It may be the last byte of a call. */
    CodeLocation location =
        modules_locate(walker->path, probe_true_return((uintptr_t)address + 1) - 1);
    release_walker();
    return location;
}
