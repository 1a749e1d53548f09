#include <pthread.h>

#include "agent/next.h"
#include "agent/waits/origins.h"
#include "agent/waits/waiters.h"

USES_NEXT(pthread_rwlock_clockrdlock)
USES_NEXT(pthread_rwlock_clockwrlock)
USES_NEXT(pthread_rwlock_destroy)
USES_NEXT(pthread_rwlock_init)
USES_NEXT(pthread_rwlock_rdlock)
USES_NEXT(pthread_rwlock_timedrdlock)
USES_NEXT(pthread_rwlock_timedwrlock)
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

AGENT_HOOK int pthread_rwlock_timedrdlock(pthread_rwlock_t *lock, const struct timespec *deadline)
{
    if (!deadline_is_valid(CLOCK_REALTIME, deadline))
        return NEXT(pthread_rwlock_timedrdlock)(lock, deadline);
    ACQUIRE(lock, pthread_rwlock_tryrdlock, NEXT(pthread_rwlock_timedrdlock)(lock, deadline));
}

AGENT_HOOK int pthread_rwlock_clockrdlock(pthread_rwlock_t *lock, clockid_t clock,
                                          const struct timespec *deadline)
{
    if (!deadline_is_valid(clock, deadline))
        return NEXT(pthread_rwlock_clockrdlock)(lock, clock, deadline);
    ACQUIRE(lock, pthread_rwlock_tryrdlock,
            NEXT(pthread_rwlock_clockrdlock)(lock, clock, deadline));
}

AGENT_HOOK int pthread_rwlock_wrlock(pthread_rwlock_t *lock)
{
    ACQUIRE(lock, pthread_rwlock_trywrlock, NEXT(pthread_rwlock_wrlock)(lock));
}

AGENT_HOOK int pthread_rwlock_timedwrlock(pthread_rwlock_t *lock, const struct timespec *deadline)
{
    if (!deadline_is_valid(CLOCK_REALTIME, deadline))
        return NEXT(pthread_rwlock_timedwrlock)(lock, deadline);
    ACQUIRE(lock, pthread_rwlock_trywrlock, NEXT(pthread_rwlock_timedwrlock)(lock, deadline));
}

AGENT_HOOK int pthread_rwlock_clockwrlock(pthread_rwlock_t *lock, clockid_t clock,
                                          const struct timespec *deadline)
{
    if (!deadline_is_valid(clock, deadline))
        return NEXT(pthread_rwlock_clockwrlock)(lock, clock, deadline);
    ACQUIRE(lock, pthread_rwlock_trywrlock,
            NEXT(pthread_rwlock_clockwrlock)(lock, clock, deadline));
}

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
