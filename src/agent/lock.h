/* A lock for the few instructions that change a table. Zeroed memory is an open lock.
 *
 * A signal may stop its holder, cancel it or jump out of it, at a place where the program alone
 * would have held nothing. So nobody waits for good: figures are lost instead, and that is said. */
#pragma once

#include <sys/single_threaded.h>

#include "agent/agent.h"

typedef _Atomic uint8_t Lock;

enum {
    LOCK_OPEN,
    LOCK_HELD,
    LOCK_STUCK, /* held for so long that nobody waits for it */
};

bool lock_wait(Lock *lock);

static inline bool lock_try(Lock *lock)
{
    return atomic_compare_exchange_strong_explicit(lock, &(uint8_t){LOCK_OPEN}, LOCK_HELD,
                                                   memory_order_acquire, memory_order_relaxed);
}

/* Fails if the lock is stuck. */
static inline bool lock_take(Lock *lock)
{
    return __libc_single_threaded || lock_try(lock) || lock_wait(lock);
}

static inline void lock_release(Lock *lock)
{
    atomic_store_explicit(lock, LOCK_OPEN, memory_order_release);
}
