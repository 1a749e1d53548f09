#include "agent/waits/waiters.h"

#include "agent/waits/origins.h"

enum {
    SURPLUS_RELEASE_GAP_NS = 20000,
};

WaiterSlot waiter_slots[1 << WAITER_SLOT_BITS];

Wait waiter_arrive(WaitKind kind, const volatile void *object, int32_t owner_tid, int64_t since_ns)
{
    if (!wait_is_wanted())
        return (Wait){0};
    Wait wait = {kind, (uintptr_t)object, origin_of(kind, object), owner_tid, since_ns};
    wait_begin(&wait);

    /* Only now, so that a busy lock's holder runs on undisturbed while this thread unwinds. */
    WaiterSlot *slot = waiter_slot(object);
    uint32_t count = atomic_fetch_add(&slot->count, 1) + 1;
    atomic_store_explicit(&slot->releases_owed, count, memory_order_relaxed);
    return wait;
}

void waiter_leave(Wait *wait, bool gave_up)
{
    if (wait->serial == 0)
        return;
    atomic_fetch_sub(&waiter_slot((const void *)(uintptr_t)wait->address)->count, 1);
    wait_end(wait, (WaitOutcome){.gave_up = gave_up});
}

/* While a woken waiter has yet to get a CPU, the object may be released thousands of times. Beyond
 * one release for each waiter they are thinned out; one that ends a long hold always gets through.
 */
void waiters_report_release(WaitKind kind, const volatile void *object)
{
    if (!hook_is_wanted(WIRE_THREADING))
        return;
    WaiterSlot *slot = waiter_slot(object);
    int64_t now_ns = hook_now_ns();
    uint32_t owed = atomic_load_explicit(&slot->releases_owed, memory_order_relaxed);
    if (owed > 0)
        atomic_store_explicit(&slot->releases_owed, owed - 1, memory_order_relaxed);
    else if (now_ns - slot->last_release_ns < SURPLUS_RELEASE_GAP_NS)
        return;
    atomic_store_explicit(&slot->last_release_ns, now_ns, memory_order_relaxed);
    wait_release(kind, (uintptr_t)object, true);
}
