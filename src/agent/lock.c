#include "agent/lock.h"

enum {
    SPINS = 2000,
    YIELDS = 20,
    /* Each is longer than the last, and together they take two seconds. */
    NAPS = 400,
    NAP_STEP_NS = 25000,
};

/* In the end it sleeps, since a real-time thread would never yield to the holder. */
bool lock_wait(Lock *lock)
{
    for (long nap = -SPINS - YIELDS; *lock != LOCK_STUCK; nap++) {
        if (*lock == LOCK_OPEN && lock_try(lock))
            return true;
        if (nap > NAPS)
            atomic_compare_exchange_strong(lock, &(uint8_t){LOCK_HELD}, LOCK_STUCK);
        else if (nap > 0)
            arch_syscall(SYS_nanosleep, (long)&(struct timespec){0, nap * NAP_STEP_NS}, 0, 0, 0);
        else if (nap > -YIELDS)
            arch_syscall(SYS_sched_yield, 0, 0, 0, 0);
    }
    return false;
}
