#include <pthread.h>

#include "agent/next.h"
#include "agent/time64.h"
#include "agent/waits/origins.h"
#include "agent/waits/waiters.h"

USES_NEXT(pthread_rwlock_destroy)
USES_NEXT(pthread_rwlock_init)
USES_NEXT(pthread_rwlock_rdlock)
USES_NEXT(pthread_rwlock_tryrdlock)
USES_NEXT(pthread_rwlock_trywrlock)
USES_NEXT(pthread_rwlock_unlock)
USES_NEXT(pthread_rwlock_wrlock)

static int32_t writer_of(const pthread_rwlock_t *lock)
{
    return __atomic_load_n(&lock->__data.__cur_writer, __ATOMIC_RELAXED);
}

/* The writer itself is refused at once. */
static bool may_wait(const pthread_rwlock_t *lock)
{
    return current_thread && writer_of(lock) != current_thread->tid;
}

/* The body of a hook. */
#define ACQUIRE(lock, try, call)                                                                   \
    int tried = NEXT(try)(lock);                                                                   \
    if (tried != EBUSY)                                                                            \
        return tried;                                                                              \
    return may_wait(lock) ? WAIT_ON(WAIT_RWLOCK, lock, writer_of(lock), call) : (call)

AGENT_HOOK int pthread_rwlock_rdlock(pthread_rwlock_t *lock)
{
    ACQUIRE(lock, pthread_rwlock_tryrdlock, NEXT(pthread_rwlock_rdlock)(lock));
}

AGENT_HOOK int pthread_rwlock_wrlock(pthread_rwlock_t *lock)
{
    ACQUIRE(lock, pthread_rwlock_trywrlock, NEXT(pthread_rwlock_wrlock)(lock));
}

#define TIMED_LOCK_HOOK(name, Time, try)                                                           \
    NEXT_HOOK(int, name, (pthread_rwlock_t * lock, const Time *deadline))                          \
    {                                                                                              \
        if (!DEADLINE_IS_VALID(CLOCK_REALTIME, deadline))                                          \
            return NEXT(name)(lock, deadline);                                                     \
        ACQUIRE(lock, try, NEXT(name)(lock, deadline));                                            \
    }

#define CLOCK_LOCK_HOOK(name, Time, try)                                                           \
    NEXT_HOOK(int, name, (pthread_rwlock_t * lock, clockid_t clock, const Time *deadline))         \
    {                                                                                              \
        if (!DEADLINE_IS_VALID(clock, deadline))                                                   \
            return NEXT(name)(lock, clock, deadline);                                              \
        ACQUIRE(lock, try, NEXT(name)(lock, clock, deadline));                                     \
    }

WITH_TIME64_TWIN(TIMED_LOCK_HOOK, pthread_rwlock_timedrdlock, __pthread_rwlock_timedrdlock64,
                 pthread_rwlock_tryrdlock)
WITH_TIME64_TWIN(TIMED_LOCK_HOOK, pthread_rwlock_timedwrlock, __pthread_rwlock_timedwrlock64,
                 pthread_rwlock_trywrlock)
WITH_TIME64_TWIN(CLOCK_LOCK_HOOK, pthread_rwlock_clockrdlock, __pthread_rwlock_clockrdlock64,
                 pthread_rwlock_tryrdlock)
WITH_TIME64_TWIN(CLOCK_LOCK_HOOK, pthread_rwlock_clockwrlock, __pthread_rwlock_clockwrlock64,
                 pthread_rwlock_trywrlock)

AGENT_HOOK int pthread_rwlock_unlock(pthread_rwlock_t *lock)
{
    waiters_release(WAIT_RWLOCK, lock);
    return NEXT(pthread_rwlock_unlock)(lock);
}

AGENT_HOOK int pthread_rwlock_init(pthread_rwlock_t *lock, const pthread_rwlockattr_t *attributes)
{
    ORIGIN_NOTE_CALLER(WAIT_RWLOCK, lock);
    return NEXT(pthread_rwlock_init)(lock, attributes);
}

AGENT_HOOK int pthread_rwlock_destroy(pthread_rwlock_t *lock)
{
    origin_forget(WAIT_RWLOCK, lock);
    return NEXT(pthread_rwlock_destroy)(lock);
}
