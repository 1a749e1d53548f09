#include <pthread.h>

#include "agent/next.h"
#include "agent/waits/origins.h"
#include "agent/waits/waiters.h"

USES_NEXT(pthread_spin_destroy)
USES_NEXT(pthread_spin_init)
USES_NEXT(pthread_spin_lock)
USES_NEXT(pthread_spin_trylock)
USES_NEXT(pthread_spin_unlock)

static __attribute__((noinline)) int lock_after_spinning(pthread_spinlock_t *lock)
{
    if (!wait_is_wanted())
        return NEXT(pthread_spin_lock)(lock);
    int64_t since_ns = SPIN_BRIEFLY(NEXT(pthread_spin_trylock)(lock) == 0);
    if (since_ns == 0)
        return 0;
    Wait wait = waiter_arrive(WAIT_SPINLOCK, lock, 0, since_ns);
    int result = NEXT(pthread_spin_lock)(lock);
    waiter_leave(&wait, false);
    return result;
}

AGENT_HOOK int pthread_spin_lock(pthread_spinlock_t *lock)
{
    return NEXT(pthread_spin_trylock)(lock) == 0 ? 0 : lock_after_spinning(lock);
}

AGENT_HOOK int pthread_spin_unlock(pthread_spinlock_t *lock)
{
    waiters_release(WAIT_SPINLOCK, lock);
    return NEXT(pthread_spin_unlock)(lock);
}

AGENT_HOOK int pthread_spin_init(pthread_spinlock_t *lock, int shared)
{
    ORIGIN_NOTE_CALLER(WAIT_SPINLOCK, lock);
    return NEXT(pthread_spin_init)(lock, shared);
}

AGENT_HOOK int pthread_spin_destroy(pthread_spinlock_t *lock)
{
    origin_forget(WAIT_SPINLOCK, lock);
    return NEXT(pthread_spin_destroy)(lock);
}
