/* Waits on an object in memory. Waiters are counted by a hash of its address, so that a release
 * which nobody waits for costs one load. A count that is too high, after a collision, a
 * cancellation or a fork, only causes needless records. */
#pragma once

#include <errno.h>

#include "agent/wait.h"
#include "unwind/hash.h"

enum {
    WAITER_SLOT_BITS = 12,
    SHORTEST_REPORTED_SPIN_NS = 2000,
};

typedef struct {
    _Atomic uint32_t count;
    _Atomic uint32_t releases_owed;
    _Atomic int64_t last_release_ns;
} WaiterSlot;

extern WaiterSlot waiter_slots[1 << WAITER_SLOT_BITS] __attribute__((visibility("hidden")));

static inline WaiterSlot *waiter_slot(const volatile void *object)
{
    return &waiter_slots[hash_bits((uintptr_t)object, WAITER_SLOT_BITS)];
}

/* Both do nothing in a thread that is not to report. `since_ns` is 0 for now. */
Wait waiter_arrive(WaitKind kind, const volatile void *object, int32_t owner_tid, int64_t since_ns);
void waiter_leave(Wait *wait, bool gave_up);

/* Evaluates `call`, which gives 0 once it has what it waits for, as a wait on `object`. */
#define WAIT_ON(kind, object, owner_tid, call)                                                     \
    ({                                                                                             \
        Wait wait_ = waiter_arrive(kind, object, owner_tid, 0);                                    \
        int result_ = (call);                                                                      \
        waiter_leave(&wait_, result_ != 0);                                                        \
        result_;                                                                                   \
    })

/* For a lock that spins anyway: repeats `try` for about as long as a report would take. Gives 0 if
 * it came true, which then counts as no wait, and otherwise the time at which it began. */
#define SPIN_BRIEFLY(try)                                                                          \
    ({                                                                                             \
        int64_t since_ns_ = hook_now_ns();                                                         \
        bool taken_ = false;                                                                       \
        while (!taken_ && hook_now_ns() - since_ns_ < SHORTEST_REPORTED_SPIN_NS)                   \
            taken_ = (try);                                                                        \
        taken_ ? 0 : since_ns_;                                                                    \
    })

static inline bool waiters_exist(const volatile void *object)
{
    return __builtin_expect(
        atomic_load_explicit(&waiter_slot(object)->count, memory_order_relaxed) != 0, false);
}

void waiters_report_release(WaitKind kind, const volatile void *object);

/* Just before the call that may wake the object's waiters. */
static inline void waiters_release(WaitKind kind, const volatile void *object)
{
    if (waiters_exist(object))
        waiters_report_release(kind, object);
}

static inline bool deadline_is_given(clockid_t clock, const void *deadline)
{
    return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) && deadline;
}

/* Some timed calls refuse a bad deadline even if they need not wait, so trying first would differ.
 */
#define DEADLINE_IS_VALID(clock, deadline)                                                         \
    (deadline_is_given(clock, deadline) && (uint64_t)(deadline)->tv_nsec < 1000000000)
