#include <pthread.h>

#include "agent/next.h"
#include "agent/waits/origins.h"
#include "agent/waits/waiters.h"

USES_NEXT(pthread_barrier_destroy)
USES_NEXT(pthread_barrier_init)
USES_NEXT(pthread_barrier_wait)

/* The last thread to arrive reports too, which is how the recorder learns who held the rest up. */
AGENT_HOOK int pthread_barrier_wait(pthread_barrier_t *barrier)
{
    Wait wait = waiter_arrive(WAIT_BARRIER, barrier, 0, 0);
    int result = NEXT(pthread_barrier_wait)(barrier);
    waiter_leave(&wait, false);
    return result;
}

AGENT_HOOK int pthread_barrier_init(pthread_barrier_t *barrier,
                                    const pthread_barrierattr_t *attributes, unsigned count)
{
    ORIGIN_NOTE_CALLER(WAIT_BARRIER, barrier);
    return NEXT(pthread_barrier_init)(barrier, attributes, count);
}

AGENT_HOOK int pthread_barrier_destroy(pthread_barrier_t *barrier)
{
    origin_forget(WAIT_BARRIER, barrier);
    return NEXT(pthread_barrier_destroy)(barrier);
}
