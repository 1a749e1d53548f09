/* The tracker's work for the usual malloc and free, with no call and few tests: every block is
 * seen, the allocator is the C library's, and the thread has its ledger. */
#pragma once

#include "agent/heap/tracker.h"

/* Whether the thread may call what follows. */
HOT bool quick_is_open(void)
{
    return USUALLY(heap_thread.quick_ledger) && USUALLY(!heap_thread.busy);
}

/* For a busy thread, while recording. Fails, having done nothing, without an empty cell. */
HOT bool quick_record(Ledger *ledger, const Proof *proof, const void *block, size_t size)
{
    ShadowCell *cell = shadow_find((uint64_t)block);
    if (RARELY(!cell) || RARELY(cell->site) || RARELY(size > UINT32_MAX))
        return false;
    *cell = (ShadowCell){(uint32_t)size, proof->site};
    heap_thread.latest = block;
    ledger_add(ledger, proof->sums, size, (Weight){WIRE_HEAP_ONE, (int64_t)size});
    return true;
}

/* Fails, having done nothing, unless the block is in a cell and is the thread's own. */
HOT bool quick_free(const void *block)
{
    Ledger *ledger = heap_thread.quick_ledger;
    ShadowCell *cell = tracker_is_recording() ? shadow_find((uint64_t)block) : NULL;
    if (RARELY(!cell))
        return false;
    ShadowCell gone = *cell;
    if (RARELY(!gone.site) || RARELY(!ledger_owns(ledger, gone.site)))
        return false;
    tracker_become_busy();
    cell->site = WIRE_HEAP_NOWHERE;
    bool is_latest = heap_thread.latest == block;
    heap_thread.latest = is_latest ? NULL : heap_thread.latest;
    ledger_subtract_own(ledger, room_at(gone.site), (Weight){WIRE_HEAP_ONE, gone.size}, is_latest);
    tracker_leave();
    return true;
}
