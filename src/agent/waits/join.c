#include <pthread.h>
#include <threads.h>

#include "agent/next.h"
#include "agent/time64.h"
#include "agent/wait.h"

USES_NEXT(pthread_join)
USES_NEXT(thrd_join)

/* 0 if the thread has ended. The kernel's name for a thread's clock has the id in it, inverted. */
static int32_t tid_of(pthread_t thread)
{
    clockid_t clock = 0;
    return thread && pthread_getcpuclockid(thread, &clock) == 0 ? ~(clock >> 3) : 0;
}

/* The body of a hook. */
#define JOIN(thread, call)                                                                         \
    Wait wait = {WAIT_JOIN, .awaited_tid = wait_is_wanted() ? tid_of(thread) : 0};                 \
    if (wait.awaited_tid == 0)                                                                     \
        return (call);                                                                             \
    wait_begin(&wait);                                                                             \
    int error = (call);                                                                            \
    wait_end(&wait, (WaitOutcome){.gave_up = error != 0});                                         \
    return error

AGENT_HOOK int pthread_join(pthread_t thread, void **result)
{
    JOIN(thread, NEXT(pthread_join)(thread, result));
}

#define TIMED_JOIN_HOOK(name, Time)                                                                \
    NEXT_HOOK(int, name, (pthread_t thread, void **result, const Time *deadline))                  \
    {                                                                                              \
        JOIN(thread, NEXT(name)(thread, result, deadline));                                        \
    }

#define CLOCK_JOIN_HOOK(name, Time)                                                                \
    NEXT_HOOK(int, name, (pthread_t thread, void **result, clockid_t clock, const Time *deadline)) \
    {                                                                                              \
        JOIN(thread, NEXT(name)(thread, result, clock, deadline));                                 \
    }

WITH_TIME64_TWIN(TIMED_JOIN_HOOK, pthread_timedjoin_np, __pthread_timedjoin_np64)
WITH_TIME64_TWIN(CLOCK_JOIN_HOOK, pthread_clockjoin_np, __pthread_clockjoin_np64)

AGENT_HOOK int thrd_join(thrd_t thread, int *result)
{
    JOIN(thread, NEXT(thrd_join)(thread, result));
}
