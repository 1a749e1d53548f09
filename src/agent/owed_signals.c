#include "agent/owed_signals.h"

#include "agent/agent.h"
#include "agent/family.h"

enum {
    SLOTS = 1021, /* prime, since the threads' addresses differ by a round number */
};

static _Atomic pthread_t creditors[SLOTS];

bool owed_signals_send(pthread_t target)
{
    pthread_t found = 0;
    if (!atomic_compare_exchange_strong(&creditors[target % SLOTS], &found, target) &&
        found != target)
        return false;
    if (pthread_sigqueue(target, WIRE_SAMPLE_SIGNAL, (union sigval){.sival_ptr = creditors}) == 0)
        return true;
    creditors[target % SLOTS] = 0;
    return false;
}

bool owed_signals_is_reminder(const siginfo_t *info)
{
    return info->si_code == SI_QUEUE && info->si_value.sival_ptr == creditors;
}

bool owed_signals_claim(siginfo_t *info)
{
    pthread_t self = pthread_self();
    _Atomic pthread_t *slot = &creditors[self % SLOTS];
    if (*slot != self || !atomic_compare_exchange_strong(slot, &self, 0))
        return false;
    *info = (siginfo_t){.si_signo = WIRE_SAMPLE_SIGNAL, .si_code = SI_TKILL};
    info->si_pid = agent.pid;
    info->si_uid = (uid_t)arch_syscall(SYSCALL_GETUID, 0, 0, 0, 0);
    return true;
}

/* Or else a later thread with the same handle would get a signal that nobody sent it. */
static void cancel_own_debt(void)
{
    pthread_t self = pthread_self();
    atomic_compare_exchange_strong(&creditors[self % SLOTS], &self, 0);
}

/* A child inherits no pending signal. It reads first, so as to copy no page. */
static void cancel_all_debts(void)
{
    for (size_t i = 0; i < SLOTS; i++)
        if (creditors[i] != 0)
            creditors[i] = 0;
}

AGENT_FAMILY(owed_signals) = {
    WIRE_SAMPLING, {[FAMILY_FORKED] = cancel_all_debts, [FAMILY_THREAD_ENDS] = cancel_own_debt}};
