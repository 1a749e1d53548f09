/* Waits for time to pass, or for a signal. */
#include "agent/wait.h"
#include "agent/waits/real.h"

AGENT_HOOK unsigned sleep(unsigned seconds)
{
    return WAIT_DURING(WAIT_SLEEP, REAL(sleep)(seconds));
}

AGENT_HOOK int usleep(useconds_t microseconds)
{
    return WAIT_DURING(WAIT_SLEEP, REAL(usleep)(microseconds));
}

AGENT_HOOK int nanosleep(const struct timespec *length, struct timespec *left)
{
    return WAIT_DURING(WAIT_SLEEP, REAL(nanosleep)(length, left));
}

AGENT_HOOK int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time,
                               struct timespec *left)
{
    return WAIT_DURING(WAIT_SLEEP, REAL(clock_nanosleep)(clock, flags, time, left));
}

AGENT_HOOK int thrd_sleep(const struct timespec *length, struct timespec *left)
{
    return WAIT_DURING(WAIT_SLEEP, REAL(thrd_sleep)(length, left));
}

AGENT_HOOK int pause(void)
{
    return WAIT_DURING(WAIT_SIGNAL, REAL(pause)());
}

AGENT_HOOK int sigsuspend(const sigset_t *mask)
{
    return WAIT_DURING(WAIT_SIGNAL, REAL(sigsuspend)(mask));
}
