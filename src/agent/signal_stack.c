#include "agent/signal_stack.h"

#include <errno.h>
#include <signal.h>
#include <sys/auxv.h>

#include "agent/next.h"
#include "agent/signals.h"

USES_NEXT(sigaltstack)

enum {
    SAMPLER_STACK_NEED = 4096,
    HANDLER_STACK_NEED = 16384, /* a guess at what a handler of the program's may use */
};

static bool ours_is_in_place(const AgentThread *thread)
{
    stack_t real = {0};
    arch_syscall(SYS_sigaltstack, 0, (long)&real, 0, 0);
    return real.ss_sp == thread->signal_stack;
}

/* It fails while the thread is on the stack that is in place. */
static bool put_ours_in_place(AgentThread *thread)
{
    stack_t ours = {.ss_sp = thread->signal_stack,
                    .ss_size = (size_t)((uint8_t *)thread - thread->signal_stack)};
    return arch_syscall(SYS_sigaltstack, (long)&ours, 0, 0, 0) == 0;
}

void signal_stack_install(AgentThread *thread)
{
    arch_syscall(SYS_sigaltstack, 0, (long)&thread->declared_signal_stack, 0, 0);
    if (thread->declared_signal_stack.ss_flags & SS_DISABLE)
        put_ours_in_place(thread);
}

bool signal_stack_remove(AgentThread *thread)
{
    return !ours_is_in_place(thread) ||
           arch_syscall(SYS_sigaltstack, (long)&(stack_t){.ss_flags = SS_DISABLE}, 0, 0, 0) == 0;
}

/* An older kernel does not tell, and getauxval then sets errno. */
static size_t kernel_frame_size(void)
{
    int saved_errno = errno;
    size_t size = getauxval(AT_MINSIGSTKSZ);
    errno = saved_errno;
    return size ?: SAMPLER_STACK_NEED;
}

static size_t sample_size(void)
{
    return kernel_frame_size() + SAMPLER_STACK_NEED;
}

bool signal_stack_swap(AgentThread *thread)
{
    if (thread->declared_signal_stack.ss_size < sample_size())
        return false;
    return ours_is_in_place(thread)
               ? arch_syscall(SYS_sigaltstack, (long)&thread->declared_signal_stack, 0, 0, 0) == 0
               : put_ours_in_place(thread);
}

/* After the program has changed the stack: makes sure that a sample still fits. */
static void make_room_for_samples(AgentThread *thread)
{
    stack_t *declared = &thread->declared_signal_stack;
    arch_syscall(SYS_sigaltstack, 0, (long)declared, 0, 0);
    if (declared->ss_size < sample_size())
        put_ours_in_place(thread);
    else if (declared->ss_size < sample_size() + kernel_frame_size() + HANDLER_STACK_NEED)
        signals_spare_alternate_stacks();
}

AGENT_HOOK int sigaltstack(const stack_t *stack, stack_t *old)
{
    AgentThread *thread = agent_samples() ? current_thread : NULL;
    if (NEXT(sigaltstack)(stack, old) != 0)
        return -1;
    if (thread && old && old->ss_sp == thread->signal_stack) {
        int running_on_it = old->ss_flags & SS_ONSTACK;
        *old = thread->declared_signal_stack;
        if (!(old->ss_flags & SS_DISABLE))
            old->ss_flags |= running_on_it;
    }
    if (thread && stack)
        make_room_for_samples(thread);
    return 0;
}
