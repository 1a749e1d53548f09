#include "agent/signals.h"

#include <errno.h>
#include <signal.h>

#include "agent/family.h"
#include "agent/modules.h"
#include "agent/next.h"
#include "agent/owed_signals.h"
#include "agent/sampler.h"
#include "agent/signal_stack.h"
#include "agent/time64.h"
#include "agent/wait.h"

USES_NEXT(pthread_kill)
USES_NEXT(pthread_sigmask)
USES_NEXT(sigaction)
USES_NEXT(signal)
USES_NEXT(sigprocmask)
USES_NEXT(sysv_signal)

/* The C library's own, which no sanitizer or other preloaded library replaces. */
// NOLINTNEXTLINE(bugprone-reserved-identifier)
int __sigaction(int number, const struct sigaction *action, struct sigaction *old);

#define BIT(number) (1ULL << ((number)-1))
#define SAMPLE_BIT BIT(WIRE_SAMPLE_SIGNAL)
#define NEVER_BLOCKED (BIT(SIGKILL) | BIT(SIGSTOP) | BIT(__SIGRTMIN) | BIT(__SIGRTMIN + 1))

static struct sigaction program_action;
static bool handler_is_gos;

/* If the program has blocked the sample signal: the signals that it blocked along with it. Should
 * they no longer be blocked, a mask was restored past the hooks, as by siglongjmp. */
static AGENT_THREAD_LOCAL SignalBits blocked_together;

/* By signal: whether the program's handler asked to have the sample signal blocked. */
static bool handler_blocks[NSIG];
static bool alternate_stacks_are_spared;

static void on_signal(int number, siginfo_t *info, void *context);

static SignalBits bits_of(const sigset_t *set)
{
    SignalBits bits = 0;
    __builtin_memcpy(&bits, set, sizeof bits);
    return bits;
}

/* Returns the mask as it was. */
static SignalBits change_real_mask(int how, SignalBits bits)
{
    SignalBits old = 0;
    arch_syscall(SYS_rt_sigprocmask, how, (long)&bits, (long)&old, sizeof bits);
    return old;
}

static bool program_blocks(SignalBits together, SignalBits real_mask)
{
    return together != 0 && (together & ~(real_mask | SAMPLE_BIT)) == 0;
}

static bool is_handler(const struct sigaction *action)
{
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static void install_handler(void)
{
    int restart = is_handler(&program_action) ? program_action.sa_flags & SA_RESTART : SA_RESTART;
    struct sigaction ours = {.sa_sigaction = on_signal,
                             .sa_flags = SA_SIGINFO | SA_ONSTACK | restart};
    /* Even cancellation waits: nothing may jump out of a sample that holds a ring. */
    __builtin_memset(&ours.sa_mask, 0xff, sizeof ours.sa_mask);
    __sigaction(WIRE_SAMPLE_SIGNAL, &ours, NULL);
}

/* The program has the signal blocked, so it must stay pending. The thread now really blocks it,
 * and goes unsampled until the program takes or unblocks it. */
static void leave_pending(siginfo_t *info, ucontext_t *context)
{
    sampler_step_aside();
    sigaddset(&context->uc_sigmask, WIRE_SAMPLE_SIGNAL);
    long pid = arch_syscall(SYS_getpid, 0, 0, 0, 0);
    long tid = arch_syscall(SYS_gettid, 0, 0, 0, 0);
    if (info->si_code == SI_TKILL)
        arch_syscall(SYS_rt_tgsigqueueinfo, pid, tid, WIRE_SAMPLE_SIGNAL, (long)info);
    else if (arch_syscall(SYS_rt_sigqueueinfo, pid, WIRE_SAMPLE_SIGNAL, (long)info, 0) != 0)
        arch_syscall(SYS_kill, pid, WIRE_SAMPLE_SIGNAL, 0, 0);
}

static void run_program_handler(siginfo_t *info, ucontext_t *context)
{
    struct sigaction action = program_action;
    if (!is_handler(&action))
        return;
    if (action.sa_flags & SA_RESETHAND)
        program_action.sa_handler = SIG_DFL;

    if (!(action.sa_flags & SA_NODEFER))
        sigaddset(&action.sa_mask, WIRE_SAMPLE_SIGNAL);
    change_real_mask(SIG_SETMASK, bits_of(&action.sa_mask) | bits_of(&context->uc_sigmask));
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(WIRE_SAMPLE_SIGNAL, info, context);
    else
        action.sa_handler(WIRE_SAMPLE_SIGNAL);
}

/* The kernel merges a signal sent to a thread with one of its kind that is pending there, so a
 * sample's signal may also be the program's. Go, which sends its own past any hook and would wait
 * for it for ever, takes no harm from one too many. */
static bool is_for_program(siginfo_t *info)
{
    bool is_sample = sampler_owns(info);
    if (is_sample || owed_signals_is_reminder(info))
        return owed_signals_claim(info) || (is_sample && handler_is_gos);
    return true;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    if (sampler_owns(info))
        sampler_take(info, context);
    if (!is_for_program(info))
        return;
    /* A signal that arrives though the thread really blocks it was let in by sigsuspend. */
    SignalBits real_mask = bits_of(&((ucontext_t *)context)->uc_sigmask);
    if (!program_blocks(blocked_together, real_mask) || (real_mask & BIT(number)))
        run_program_handler(info, context);
    else if (!sampler_owns(info))
        leave_pending(info, context);
}

void signals_take_over(void)
{
    __sigaction(WIRE_SAMPLE_SIGNAL, NULL, &program_action);
    install_handler();
}

void signals_adopt_thread(SignalBits inherited)
{
    SignalBits real_mask = change_real_mask(SIG_BLOCK, SAMPLE_BIT);
    blocked_together = real_mask & SAMPLE_BIT ? real_mask : inherited;
    change_real_mask(SIG_UNBLOCK, SAMPLE_BIT);
}

SignalBits signals_to_inherit(void)
{
    return blocked_together;
}

void signals_hand_over(void)
{
    if (blocked_together && program_blocks(blocked_together, change_real_mask(SIG_BLOCK, 0)))
        change_real_mask(SIG_BLOCK, SAMPLE_BIT);
    if (program_action.sa_handler == SIG_IGN)
        __sigaction(WIRE_SAMPLE_SIGNAL, &program_action, NULL);
}

void signals_take_back(void)
{
    if (program_action.sa_handler == SIG_IGN)
        install_handler();
    if (blocked_together)
        change_real_mask(SIG_UNBLOCK, SAMPLE_BIT);
}

static void set_membership(sigset_t *set, bool member)
{
    if (member)
        sigaddset(set, WIRE_SAMPLE_SIGNAL);
    else
        sigdelset(set, WIRE_SAMPLE_SIGNAL);
}

void signals_spare_alternate_stacks(void)
{
    if (__atomic_exchange_n(&alternate_stacks_are_spared, true, __ATOMIC_SEQ_CST))
        return;
    int saved_errno = errno;
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (number == WIRE_SAMPLE_SIGNAL || __sigaction(number, NULL, &action) != 0 ||
            !(action.sa_flags & SA_ONSTACK))
            continue;
        set_membership(&action.sa_mask, true);
        __sigaction(number, &action, NULL);
    }
    errno = saved_errno;
}

/* A spared handler that is left by a jump keeps the signal blocked. It has to stay so, since the
 * handler's frames may still be in use, but the recorder should know. */
static void tell_if_left_blocked(void)
{
    if (!alternate_stacks_are_spared || blocked_together ||
        !(change_real_mask(SIG_BLOCK, 0) & SAMPLE_BIT))
        return;
    stack_t stack = {0};
    arch_syscall(SYS_sigaltstack, 0, (long)&stack, 0, 0);
    WireHeader header = agent_header(WIRE_STEPS_ASIDE);
    if (!(stack.ss_flags & SS_ONSTACK))
        wire_send(agent.channel, &header, sizeof header, NULL, 0);
}

AGENT_FAMILY(signals) = {
    WIRE_SAMPLING,
    {[FAMILY_THREAD_ENDS] = tell_if_left_blocked, [FAMILY_EXITS] = tell_if_left_blocked}};

/* A handler that blocks every signal would otherwise hide its time from the sampler. */
static int set_other_action(int number, const struct sigaction *action, struct sigaction *old)
{
    struct sigaction adjusted;
    bool blocks = false;
    if (action) {
        adjusted = *action;
        blocks = sigismember(&action->sa_mask, WIRE_SAMPLE_SIGNAL);
        set_membership(&adjusted.sa_mask,
                       alternate_stacks_are_spared && (action->sa_flags & SA_ONSTACK));
    }
    if (NEXT(sigaction)(number, action ? &adjusted : NULL, old) != 0)
        return -1;
    if (old)
        set_membership(&old->sa_mask, handler_blocks[number]);
    if (action)
        handler_blocks[number] = blocks;
    return 0;
}

static void set_shared_action(const struct sigaction *action, struct sigaction *old)
{
    struct sigaction previous = program_action;
    /* A vfork child has its own handlers but its parent's memory. */
    if (action && !agent_owns_process()) {
        __sigaction(WIRE_SAMPLE_SIGNAL, action, NULL);
    } else if (action) {
        handler_is_gos = is_handler(action) && modules_is_go(action->sa_handler);
        program_action = *action;
        install_handler();
    }
    if (old)
        *old = previous;
}

AGENT_HOOK int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    if (!agent_samples())
        return NEXT(sigaction)(number, action, old);
    if (number != WIRE_SAMPLE_SIGNAL)
        return set_other_action(number, action, old);
    set_shared_action(action, old);
    return 0;
}

static sighandler_t set_handler(__typeof__(signal) *next, int number, sighandler_t handler,
                                unsigned flags)
{
    if (number != WIRE_SAMPLE_SIGNAL || !agent_samples() || handler == SIG_ERR)
        return next(number, handler);
    struct sigaction old;
    set_shared_action(&(struct sigaction){.sa_handler = handler, .sa_flags = (int)flags}, &old);
    return old.sa_handler;
}

AGENT_HOOK sighandler_t signal(int number, sighandler_t handler)
{
    return set_handler(NEXT(signal), number, handler, SA_RESTART);
}

AGENT_HOOK sighandler_t sysv_signal(int number, sighandler_t handler)
{
    return set_handler(NEXT(sysv_signal), number, handler, SA_RESETHAND | SA_NODEFER);
}

/* What `signal` means in a program compiled as strict ISO C. */
// NOLINTNEXTLINE(bugprone-reserved-identifier)
AGENT_HOOK sighandler_t __sysv_signal(int number, sighandler_t handler)
{
    return sysv_signal(number, handler);
}

AGENT_HOOK int pthread_kill(pthread_t target, int number)
{
    if (number == WIRE_SAMPLE_SIGNAL && agent_samples() && is_handler(&program_action) &&
        target != pthread_self() && owed_signals_send(target))
        return 0;
    return NEXT(pthread_kill)(target, number);
}

static void remember_mask(int how, SignalBits asked)
{
    bool named = asked & SAMPLE_BIT;
    if (how == SIG_SETMASK || (how == SIG_BLOCK && named))
        blocked_together = named ? asked & ~NEVER_BLOCKED : 0;
    else if (how == SIG_UNBLOCK)
        blocked_together &= named ? 0 : ~asked;
}

/* .NET's handler moves to the thread's own stack, unblocks SIGSEGV, and most often never returns.
 * Since it may, samples must keep off its frames, which are its own until the next fault. */
static bool is_leaving_spared_handler(int how, SignalBits asked)
{
    const SignalBits both = BIT(SIGSEGV) | SAMPLE_BIT;
    return alternate_stacks_are_spared && how == SIG_UNBLOCK && asked == BIT(SIGSEGV) &&
           !blocked_together && !handler_blocks[SIGSEGV] &&
           (change_real_mask(SIG_BLOCK, 0) & both) == both;
}

static int change_mask(__typeof__(sigprocmask) *next, int how, const sigset_t *set, sigset_t *old)
{
    if (!current_thread || !agent_samples())
        return next(how, set, old);
    SignalBits before = blocked_together;
    sigset_t adjusted;
    if (set) {
        /* Before the call, in which a pending signal is delivered. */
        remember_mask(how, bits_of(set));
        adjusted = *set;
        set_membership(&adjusted, how == SIG_UNBLOCK && (bits_of(set) & SAMPLE_BIT));
        if (is_leaving_spared_handler(how, bits_of(set)) && signal_stack_swap(current_thread))
            change_real_mask(SIG_UNBLOCK, SAMPLE_BIT);
    }
    int outcome = next(how, set ? &adjusted : NULL, old);
    if (outcome == 0 && old && program_blocks(before, bits_of(old)))
        set_membership(old, true);
    if (!blocked_together)
        sampler_resume();
    return outcome;
}

AGENT_HOOK int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    return change_mask(NEXT(sigprocmask), how, set, old);
}

AGENT_HOOK int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    return change_mask(NEXT(pthread_sigmask), how, set, old);
}

/* `timeout` is of whichever type `next` takes. */
static int take_signal(__typeof__(sigtimedwait) *next, const sigset_t *set, siginfo_t *info,
                       const void *timeout)
{
    if (!agent_samples() || !sigismember(set, WIRE_SAMPLE_SIGNAL))
        return next(set, info, timeout);
    siginfo_t taken;
    int number = 0;
    do
        number = next(set, &taken, timeout);
    while (number == WIRE_SAMPLE_SIGNAL && !is_for_program(&taken));

    if (number == WIRE_SAMPLE_SIGNAL && current_thread) {
        sampler_resume();
        change_real_mask(SIG_UNBLOCK, SAMPLE_BIT);
    }
    if (number > 0 && info)
        *info = taken;
    return number;
}

#define TIMED_WAIT_HOOK(name)                                                                      \
    NEXT_HOOK(int, name, (const sigset_t *set, siginfo_t *info, const struct timespec *timeout))   \
    {                                                                                              \
        return WAIT_DURING(WAIT_SIGNAL, take_signal(NEXT(name), set, info, timeout));              \
    }

TIMED_WAIT_HOOK(sigtimedwait)
TIME64_TWIN(TIMED_WAIT_HOOK(__sigtimedwait64))

AGENT_HOOK int sigwaitinfo(const sigset_t *set, siginfo_t *info)
{
    return sigtimedwait(set, info, NULL);
}

AGENT_HOOK int sigwait(const sigset_t *set, int *number)
{
    int taken = (int)TEMP_FAILURE_RETRY(sigtimedwait(set, NULL, NULL));
    if (taken < 0)
        return errno;
    *number = taken;
    return 0;
}
