/* Mutexes, of POSIX and C11. The fields that are read here are fixed by glibc's ABI, since its
 * static initialisers and the kernel's robust futexes depend on them. */
#include "agent/waits/mutex.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/single_threaded.h>
#include <threads.h>

#include "agent/next.h"
#include "agent/time64.h"
#include "agent/waits/origins.h"
#include "agent/waits/waiters.h"

USES_NEXT(mtx_destroy)
USES_NEXT(mtx_init)
USES_NEXT(mtx_lock)
USES_NEXT(mtx_trylock)
USES_NEXT(mtx_unlock)
USES_NEXT(pthread_mutex_destroy)
USES_NEXT(pthread_mutex_init)
USES_NEXT(pthread_mutex_lock)
USES_NEXT(pthread_mutex_trylock)
USES_NEXT(pthread_mutex_unlock)

/* Bits of a mutex's kind. */
enum {
    TYPE_BITS = 3,
    ROBUST = 16,
    INHERITS_PRIORITY = 32,
    HAS_CEILING = 64,
};

/* The lock word, unless it holds the owner's id. A ceiling lies above these bits. */
enum {
    LOCKED_WITH_SLEEPERS = 2,
    STATE_BITS = 3,
};

static uint32_t lock_word(const pthread_mutex_t *mutex)
{
    return __atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED);
}

static bool word_holds_owner(const pthread_mutex_t *mutex)
{
    return mutex->__data.__kind & (ROBUST | INHERITS_PRIORITY);
}

static int32_t owner_of(const pthread_mutex_t *mutex)
{
    return word_holds_owner(mutex) ? (int32_t)(lock_word(mutex) & FUTEX_TID_MASK)
                                   : __atomic_load_n(&mutex->__data.__owner, __ATOMIC_RELAXED);
}

static bool is_held(const pthread_mutex_t *mutex)
{
    return lock_word(mutex) & (word_holds_owner(mutex) ? FUTEX_TID_MASK : STATE_BITS);
}

/* In a lone thread, trying takes an atomic instruction that locking does without. With a protocol
 * it has other effects than locking, as on a robust mutex that is beyond recovery. */
static bool may_try(const pthread_mutex_t *mutex)
{
    return !__libc_single_threaded &&
           !(mutex->__data.__kind & (ROBUST | INHERITS_PRIORITY | HAS_CEILING));
}

static bool answers_its_owner_at_once(const pthread_mutex_t *mutex)
{
    int type = mutex->__data.__kind & TYPE_BITS;
    return type == PTHREAD_MUTEX_RECURSIVE || type == PTHREAD_MUTEX_ERRORCHECK;
}

static Wait arrive(pthread_mutex_t *mutex)
{
    int32_t owner = owner_of(mutex);
    if (!current_thread || (owner == current_thread->tid && answers_its_owner_at_once(mutex)))
        return (Wait){0};
    return waiter_arrive(WAIT_MUTEX, mutex, owner, 0);
}

static int leave(Wait *wait, int result)
{
    waiter_leave(wait, result != 0 && result != EOWNERDEAD);
    return result;
}

/* The body of a hook. `try` gives `busy` where `lock` would wait. */
#define LOCK(mutex, try, busy, lock)                                                               \
    if (may_try(mutex)) {                                                                          \
        int tried = (try);                                                                         \
        if (tried != (busy))                                                                       \
            return tried;                                                                          \
    } else if (!is_held(mutex)) {                                                                  \
        return (lock);                                                                             \
    }                                                                                              \
    Wait wait = arrive(mutex);                                                                     \
    return leave(&wait, (lock))

static __attribute__((noinline)) int lock_after_waiting(pthread_mutex_t *mutex)
{
    Wait wait = arrive(mutex);
    return leave(&wait, NEXT(pthread_mutex_lock)(mutex));
}

static __attribute__((noinline)) int lock_in_company(pthread_mutex_t *mutex)
{
    if (!may_try(mutex))
        return is_held(mutex) ? lock_after_waiting(mutex) : NEXT(pthread_mutex_lock)(mutex);
    int tried = NEXT(pthread_mutex_trylock)(mutex);
    return tried == EBUSY ? lock_after_waiting(mutex) : tried;
}

/* Split up so that the common case needs no stack frame. */
AGENT_HOOK int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    if (__libc_single_threaded && lock_word(mutex) == 0 && next_pthread_mutex_lock)
        return next_pthread_mutex_lock(mutex);
    return lock_in_company(mutex);
}

#define TIMED_LOCK_HOOK(name, Time, Mutex, try, busy)                                              \
    NEXT_HOOK(int, name, (Mutex * mutex, const Time *deadline))                                    \
    {                                                                                              \
        LOCK((pthread_mutex_t *)mutex, NEXT(try)(mutex), busy, NEXT(name)(mutex, deadline));       \
    }

#define CLOCK_LOCK_HOOK(name, Time)                                                                \
    NEXT_HOOK(int, name, (pthread_mutex_t * mutex, clockid_t clock, const Time *deadline))         \
    {                                                                                              \
        if (!DEADLINE_IS_VALID(clock, deadline))                                                   \
            return NEXT(name)(mutex, clock, deadline);                                             \
        LOCK(mutex, NEXT(pthread_mutex_trylock)(mutex), EBUSY,                                     \
             NEXT(name)(mutex, clock, deadline));                                                  \
    }

WITH_TIME64_TWIN(TIMED_LOCK_HOOK, pthread_mutex_timedlock, __pthread_mutex_timedlock64,
                 pthread_mutex_t, pthread_mutex_trylock, EBUSY)
WITH_TIME64_TWIN(TIMED_LOCK_HOOK, mtx_timedlock, __mtx_timedlock64, mtx_t, mtx_trylock, thrd_busy)
WITH_TIME64_TWIN(CLOCK_LOCK_HOOK, pthread_mutex_clocklock, __pthread_mutex_clocklock64)

void mutex_release(pthread_mutex_t *mutex)
{
    uint32_t word = lock_word(mutex);
    bool has_sleepers = word_holds_owner(mutex) ? word & FUTEX_WAITERS
                                                : (word & STATE_BITS) == LOCKED_WITH_SLEEPERS;
    if (has_sleepers && mutex->__data.__count <= 1)
        waiters_release(WAIT_MUTEX, mutex);
}

static __attribute__((noinline)) int unlock_with_release(pthread_mutex_t *mutex)
{
    mutex_release(mutex);
    return NEXT(pthread_mutex_unlock)(mutex);
}

/* The count is asked first, since a load of the word would stall behind the locking instruction. */
AGENT_HOOK int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    if (!waiters_exist(mutex) && next_pthread_mutex_unlock)
        return next_pthread_mutex_unlock(mutex);
    return unlock_with_release(mutex);
}

AGENT_HOOK int pthread_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes)
{
    ORIGIN_NOTE_CALLER(WAIT_MUTEX, mutex);
    return NEXT(pthread_mutex_init)(mutex, attributes);
}

AGENT_HOOK int pthread_mutex_destroy(pthread_mutex_t *mutex)
{
    origin_forget(WAIT_MUTEX, mutex);
    return NEXT(pthread_mutex_destroy)(mutex);
}

AGENT_HOOK int mtx_lock(mtx_t *mutex)
{
    LOCK((pthread_mutex_t *)mutex, NEXT(mtx_trylock)(mutex), thrd_busy, NEXT(mtx_lock)(mutex));
}

AGENT_HOOK int mtx_unlock(mtx_t *mutex)
{
    if (waiters_exist(mutex))
        mutex_release((pthread_mutex_t *)mutex);
    return NEXT(mtx_unlock)(mutex);
}

AGENT_HOOK int mtx_init(mtx_t *mutex, int type)
{
    ORIGIN_NOTE_CALLER(WAIT_MUTEX, mutex);
    return NEXT(mtx_init)(mutex, type);
}

AGENT_HOOK void mtx_destroy(mtx_t *mutex)
{
    origin_forget(WAIT_MUTEX, mutex);
    NEXT(mtx_destroy)(mutex);
}
