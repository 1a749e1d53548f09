/* Waits for time to pass, or for a signal. */
#include <signal.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

#include "agent/next.h"
#include "agent/time64.h"
#include "agent/wait.h"

USES_NEXT(pause)
USES_NEXT(sigsuspend)
USES_NEXT(sleep)
USES_NEXT(usleep)

AGENT_HOOK unsigned sleep(unsigned seconds)
{
    return WAIT_DURING(WAIT_SLEEP, NEXT(sleep)(seconds));
}

AGENT_HOOK int usleep(useconds_t microseconds)
{
    return WAIT_DURING(WAIT_SLEEP, NEXT(usleep)(microseconds));
}

#define SLEEP_HOOK(name, Time)                                                                     \
    NEXT_HOOK(int, name, (const Time *length, Time *left))                                         \
    {                                                                                              \
        return WAIT_DURING(WAIT_SLEEP, NEXT(name)(length, left));                                  \
    }

#define CLOCK_SLEEP_HOOK(name, Time)                                                               \
    NEXT_HOOK(int, name, (clockid_t clock, int flags, const Time *time, Time *left))               \
    {                                                                                              \
        return WAIT_DURING(WAIT_SLEEP, NEXT(name)(clock, flags, time, left));                      \
    }

WITH_TIME64_TWIN(SLEEP_HOOK, nanosleep, __nanosleep64)
WITH_TIME64_TWIN(SLEEP_HOOK, thrd_sleep, __thrd_sleep64)
WITH_TIME64_TWIN(CLOCK_SLEEP_HOOK, clock_nanosleep, __clock_nanosleep_time64)

AGENT_HOOK int pause(void)
{
    return WAIT_DURING(WAIT_SIGNAL, NEXT(pause)());
}

AGENT_HOOK int sigsuspend(const sigset_t *mask)
{
    return WAIT_DURING(WAIT_SIGNAL, NEXT(sigsuspend)(mask));
}
