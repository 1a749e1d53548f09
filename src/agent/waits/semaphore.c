#include <pthread.h>
#include <semaphore.h>

#include "agent/next.h"
#include "agent/time64.h"
#include "agent/waits/origins.h"
#include "agent/waits/waiters.h"

USES_NEXT(sem_destroy)
USES_NEXT(sem_init)
USES_NEXT(sem_post)
USES_NEXT(sem_trywait)
USES_NEXT(sem_wait)

static bool take_at_once(sem_t *semaphore)
{
    int saved_errno = errno;
    bool taken = NEXT(sem_trywait)(semaphore) == 0;
    errno = saved_errno;
    return taken;
}

/* This and sem_timedwait act on a cancellation even if they need not wait; sem_clockwait does not.
 */
AGENT_HOOK int sem_wait(sem_t *semaphore)
{
    pthread_testcancel();
    if (take_at_once(semaphore))
        return 0;
    return WAIT_ON(WAIT_SEMAPHORE, semaphore, 0, NEXT(sem_wait)(semaphore));
}

#define TIMED_WAIT_HOOK(name, Time)                                                                \
    NEXT_HOOK(int, name, (sem_t * semaphore, const Time *deadline))                                \
    {                                                                                              \
        if (!DEADLINE_IS_VALID(CLOCK_REALTIME, deadline))                                          \
            return NEXT(name)(semaphore, deadline);                                                \
        pthread_testcancel();                                                                      \
        if (take_at_once(semaphore))                                                               \
            return 0;                                                                              \
        return WAIT_ON(WAIT_SEMAPHORE, semaphore, 0, NEXT(name)(semaphore, deadline));             \
    }

#define CLOCK_WAIT_HOOK(name, Time)                                                                \
    NEXT_HOOK(int, name, (sem_t * semaphore, clockid_t clock, const Time *deadline))               \
    {                                                                                              \
        if (!DEADLINE_IS_VALID(clock, deadline))                                                   \
            return NEXT(name)(semaphore, clock, deadline);                                         \
        if (take_at_once(semaphore))                                                               \
            return 0;                                                                              \
        return WAIT_ON(WAIT_SEMAPHORE, semaphore, 0, NEXT(name)(semaphore, clock, deadline));      \
    }

WITH_TIME64_TWIN(TIMED_WAIT_HOOK, sem_timedwait, __sem_timedwait64)
WITH_TIME64_TWIN(CLOCK_WAIT_HOOK, sem_clockwait, __sem_clockwait64)

AGENT_HOOK int sem_post(sem_t *semaphore)
{
    waiters_release(WAIT_SEMAPHORE, semaphore);
    return NEXT(sem_post)(semaphore);
}

AGENT_HOOK int sem_init(sem_t *semaphore, int shared, unsigned value)
{
    ORIGIN_NOTE_CALLER(WAIT_SEMAPHORE, semaphore);
    return NEXT(sem_init)(semaphore, shared, value);
}

AGENT_HOOK int sem_destroy(sem_t *semaphore)
{
    origin_forget(WAIT_SEMAPHORE, semaphore);
    return NEXT(sem_destroy)(semaphore);
}
