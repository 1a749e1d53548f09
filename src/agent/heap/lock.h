/* A lock for the few instructions that change a table. Zeroed memory is an open lock. */
#pragma once

#include <sys/single_threaded.h>

#include "agent/agent.h"

typedef _Atomic bool Lock;

/* In the end it sleeps, since a real-time thread would never yield to the holder. */
__attribute__((noinline, unused)) static void lock_wait(Lock *lock)
{
    enum {
        SPINS = 200,
        YIELDS = 20,
        NAP_NS = 50000,
    };
    for (unsigned tries = 0; atomic_exchange_explicit(lock, true, memory_order_acquire); tries++) {
        if (tries > SPINS + YIELDS)
            arch_syscall(SYS_nanosleep, (long)&(struct timespec){0, NAP_NS}, 0, 0, 0);
        else if (tries > SPINS)
            arch_syscall(SYS_sched_yield, 0, 0, 0, 0);
    }
}

static inline void lock_take(Lock *lock)
{
    if (!__libc_single_threaded && atomic_exchange_explicit(lock, true, memory_order_acquire))
        lock_wait(lock);
}

static inline void lock_release(Lock *lock)
{
    atomic_store_explicit(lock, false, memory_order_release);
}
