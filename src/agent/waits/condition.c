/* Conditions, of POSIX and C11. The C library takes the mutex again out of sight of the hooks, so
 * the time that this takes is part of the wait for the condition. */
#include "agent/waits/mutex.h"
#include "agent/waits/origins.h"
#include "agent/waits/real.h"
#include "agent/waits/waiters.h"

#define AWAIT(condition, mutex, call)                                                              \
    (mutex_release((pthread_mutex_t *)(mutex)), WAIT_ON(WAIT_CONDITION, condition, 0, call))

AGENT_HOOK int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    return AWAIT(condition, mutex, REAL(pthread_cond_wait)(condition, mutex));
}

AGENT_HOOK int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                      const struct timespec *deadline)
{
    return AWAIT(condition, mutex, REAL(pthread_cond_timedwait)(condition, mutex, deadline));
}

AGENT_HOOK int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                      clockid_t clock, const struct timespec *deadline)
{
    return AWAIT(condition, mutex, REAL(pthread_cond_clockwait)(condition, mutex, clock, deadline));
}

AGENT_HOOK int pthread_cond_signal(pthread_cond_t *condition)
{
    waiters_release(WAIT_CONDITION, condition);
    return REAL(pthread_cond_signal)(condition);
}

AGENT_HOOK int pthread_cond_broadcast(pthread_cond_t *condition)
{
    waiters_release(WAIT_CONDITION, condition);
    return REAL(pthread_cond_broadcast)(condition);
}

AGENT_HOOK int pthread_cond_init(pthread_cond_t *condition, const pthread_condattr_t *attributes)
{
    ORIGIN_NOTE_CALLER(WAIT_CONDITION, condition);
    return REAL(pthread_cond_init)(condition, attributes);
}

AGENT_HOOK int pthread_cond_destroy(pthread_cond_t *condition)
{
    origin_forget(WAIT_CONDITION, condition);
    return REAL(pthread_cond_destroy)(condition);
}

AGENT_HOOK int cnd_wait(cnd_t *condition, mtx_t *mutex)
{
    return AWAIT(condition, mutex, REAL(cnd_wait)(condition, mutex));
}

AGENT_HOOK int cnd_timedwait(cnd_t *condition, mtx_t *mutex, const struct timespec *deadline)
{
    return AWAIT(condition, mutex, REAL(cnd_timedwait)(condition, mutex, deadline));
}

AGENT_HOOK int cnd_signal(cnd_t *condition)
{
    waiters_release(WAIT_CONDITION, condition);
    return REAL(cnd_signal)(condition);
}

AGENT_HOOK int cnd_broadcast(cnd_t *condition)
{
    waiters_release(WAIT_CONDITION, condition);
    return REAL(cnd_broadcast)(condition);
}

AGENT_HOOK int cnd_init(cnd_t *condition)
{
    ORIGIN_NOTE_CALLER(WAIT_CONDITION, condition);
    return REAL(cnd_init)(condition);
}

AGENT_HOOK void cnd_destroy(cnd_t *condition)
{
    origin_forget(WAIT_CONDITION, condition);
    REAL(cnd_destroy)(condition);
}
