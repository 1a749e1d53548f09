#include <pthread.h>
#include <threads.h>

#include "agent/next.h"
#include "agent/wait.h"

USES_NEXT(pthread_clockjoin_np)
USES_NEXT(pthread_join)
USES_NEXT(pthread_timedjoin_np)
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

AGENT_HOOK int pthread_timedjoin_np(pthread_t thread, void **result,
                                    const struct timespec *deadline)
{
    JOIN(thread, NEXT(pthread_timedjoin_np)(thread, result, deadline));
}

AGENT_HOOK int pthread_clockjoin_np(pthread_t thread, void **result, clockid_t clock,
                                    const struct timespec *deadline)
{
    JOIN(thread, NEXT(pthread_clockjoin_np)(thread, result, clock, deadline));
}

AGENT_HOOK int thrd_join(thrd_t thread, int *result)
{
    JOIN(thread, NEXT(thrd_join)(thread, result));
}
