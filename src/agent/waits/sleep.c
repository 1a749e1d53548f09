/* Waits for time to pass, or for a signal. */
#include <signal.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

#include "agent/next.h"
#include "agent/wait.h"

USES_NEXT(clock_nanosleep)
USES_NEXT(nanosleep)
USES_NEXT(pause)
USES_NEXT(sigsuspend)
USES_NEXT(sleep)
USES_NEXT(thrd_sleep)
USES_NEXT(usleep)

AGENT_HOOK unsigned sleep(unsigned seconds)
{
    return WAIT_DURING(WAIT_SLEEP, NEXT(sleep)(seconds));
}

AGENT_HOOK int usleep(useconds_t microseconds)
{
    return WAIT_DURING(WAIT_SLEEP, NEXT(usleep)(microseconds));
}

AGENT_HOOK int nanosleep(const struct timespec *length, struct timespec *left)
{
    return WAIT_DURING(WAIT_SLEEP, NEXT(nanosleep)(length, left));
}

AGENT_HOOK int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time,
                               struct timespec *left)
{
    return WAIT_DURING(WAIT_SLEEP, NEXT(clock_nanosleep)(clock, flags, time, left));
}

AGENT_HOOK int thrd_sleep(const struct timespec *length, struct timespec *left)
{
    return WAIT_DURING(WAIT_SLEEP, NEXT(thrd_sleep)(length, left));
}

AGENT_HOOK int pause(void)
{
    return WAIT_DURING(WAIT_SIGNAL, NEXT(pause)());
}

AGENT_HOOK int sigsuspend(const sigset_t *mask)
{
    return WAIT_DURING(WAIT_SIGNAL, NEXT(sigsuspend)(mask));
}
