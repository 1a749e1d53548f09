/* Conditions, of POSIX and C11. The C library takes the mutex again out of sight of the hooks, so
 * the time that this takes is part of the wait for the condition. */
#include <pthread.h>
#include <threads.h>

#include "agent/next.h"
#include "agent/time64.h"
#include "agent/waits/mutex.h"
#include "agent/waits/origins.h"
#include "agent/waits/waiters.h"

/* Before glibc 2.36, dlsym gives a function's oldest version, whose conditions have another layout.
 * Asking for the new one outright would pass over a sanitizer's, which has no version. */
static void *find_condition_function(const char *name)
{
    void *next = hook_find_next(name, NULL);
    bool is_old = ARCH_HAS_OLD_CONDITIONS && next == hook_find_next(name, "GLIBC_2.2.5");
    return is_old ? hook_find_next(name, "GLIBC_2.3.2") : next;
}

#define USES_NEXT_CONDITION(name) USES_NEXT_FOUND_BY(name, find_condition_function(#name))

USES_NEXT(cnd_broadcast)
USES_NEXT(cnd_destroy)
USES_NEXT(cnd_init)
USES_NEXT(cnd_signal)
USES_NEXT(cnd_wait)
USES_NEXT_CONDITION(pthread_cond_broadcast)
USES_NEXT_CONDITION(pthread_cond_destroy)
USES_NEXT_CONDITION(pthread_cond_init)
USES_NEXT_CONDITION(pthread_cond_signal)
USES_NEXT_CONDITION(pthread_cond_timedwait)
USES_NEXT_CONDITION(pthread_cond_wait)

#define AWAIT(condition, mutex, call)                                                              \
    (mutex_release((pthread_mutex_t *)(mutex)), WAIT_ON(WAIT_CONDITION, condition, 0, call))

AGENT_HOOK int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    return AWAIT(condition, mutex, NEXT(pthread_cond_wait)(condition, mutex));
}

AGENT_HOOK int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                      const struct timespec *deadline)
{
    return AWAIT(condition, mutex, NEXT(pthread_cond_timedwait)(condition, mutex, deadline));
}

#define TIMED_WAIT_HOOK(name, Time, Condition, Mutex)                                              \
    NEXT_HOOK(int, name, (Condition * condition, Mutex * mutex, const Time *deadline))             \
    {                                                                                              \
        return AWAIT(condition, mutex, NEXT(name)(condition, mutex, deadline));                    \
    }

#define CLOCK_WAIT_HOOK(name, Time)                                                                \
    NEXT_HOOK(int, name,                                                                           \
              (pthread_cond_t * condition, pthread_mutex_t * mutex, clockid_t clock,               \
               const Time *deadline))                                                              \
    {                                                                                              \
        return AWAIT(condition, mutex, NEXT(name)(condition, mutex, clock, deadline));             \
    }

TIME64_TWIN(TIMED_WAIT_HOOK(__pthread_cond_timedwait64, Timespec64, pthread_cond_t,
                            pthread_mutex_t))
WITH_TIME64_TWIN(TIMED_WAIT_HOOK, cnd_timedwait, __cnd_timedwait64, cnd_t, mtx_t)
WITH_TIME64_TWIN(CLOCK_WAIT_HOOK, pthread_cond_clockwait, __pthread_cond_clockwait64)

AGENT_HOOK int pthread_cond_signal(pthread_cond_t *condition)
{
    waiters_release(WAIT_CONDITION, condition);
    return NEXT(pthread_cond_signal)(condition);
}

AGENT_HOOK int pthread_cond_broadcast(pthread_cond_t *condition)
{
    waiters_release(WAIT_CONDITION, condition);
    return NEXT(pthread_cond_broadcast)(condition);
}

AGENT_HOOK int pthread_cond_init(pthread_cond_t *condition, const pthread_condattr_t *attributes)
{
    ORIGIN_NOTE_CALLER(WAIT_CONDITION, condition);
    return NEXT(pthread_cond_init)(condition, attributes);
}

AGENT_HOOK int pthread_cond_destroy(pthread_cond_t *condition)
{
    origin_forget(WAIT_CONDITION, condition);
    return NEXT(pthread_cond_destroy)(condition);
}

AGENT_HOOK int cnd_wait(cnd_t *condition, mtx_t *mutex)
{
    return AWAIT(condition, mutex, NEXT(cnd_wait)(condition, mutex));
}

AGENT_HOOK int cnd_signal(cnd_t *condition)
{
    waiters_release(WAIT_CONDITION, condition);
    return NEXT(cnd_signal)(condition);
}

AGENT_HOOK int cnd_broadcast(cnd_t *condition)
{
    waiters_release(WAIT_CONDITION, condition);
    return NEXT(cnd_broadcast)(condition);
}

AGENT_HOOK int cnd_init(cnd_t *condition)
{
    ORIGIN_NOTE_CALLER(WAIT_CONDITION, condition);
    return NEXT(cnd_init)(condition);
}

AGENT_HOOK void cnd_destroy(cnd_t *condition)
{
    origin_forget(WAIT_CONDITION, condition);
    NEXT(cnd_destroy)(condition);
}
