/* What the hooks call. A hook brackets the real call with tracker_enter and tracker_leave, so that
 * one entry of the allocator which calls another counts once. Nothing here changes errno. */
#pragma once

#include "agent/heap/blocks.h"
#include "agent/heap/ledger.h"
#include "agent/heap/real.h"

typedef struct {
    uint64_t bytes_to_skip; /* before the next sample; always 0 when every block is seen */
    uint8_t busy;           /* 0 outside a hook; then 1, plus the calls that came meanwhile */
    bool is_in_new;         /* an exception leaves this set, so it is only a hint */
    bool has_drawn;         /* bytes_to_skip */
    bool has_ended;
    Ledger *ledger;       /* held until the thread ends; NULL if it borrows one for each call */
    Ledger *quick_ledger; /* the same, if blocks have cells: see quick.h */
    Ledger *last_borrowed;
    const void *latest;         /* the last block or mapping that was recorded, */
    uint64_t skip_after_latest; /* and how to tell that no other has passed since */
    uint64_t random;
} HeapThread;

extern __attribute__((visibility("hidden"))) AGENT_THREAD_LOCAL HeapThread heap_thread;

/* Whether a block of this size passes unsampled. */
static inline bool tracker_skips(size_t size)
{
    if (RARELY(size >= heap_thread.bytes_to_skip))
        return false;
    heap_thread.bytes_to_skip -= size + 1;
    return true;
}

/* For a call that comes while the thread is busy. */
void tracker_miss(void);

static inline void tracker_become_busy(void)
{
    heap_thread.busy = 1;
    atomic_signal_fence(memory_order_seq_cst);
}

/* False if the call is the allocator's own, or interrupts a hook. Then do not leave. */
static inline bool tracker_enter(const Caller *caller)
{
    HeapThread *self = &heap_thread;
    if (self->busy ||
        (self->is_in_new && (extent_holds(real.allocator_code, caller->return_address) ||
                             extent_holds(real.agent_code, caller->return_address)))) {
        /* A sample that fell to this call is void; the outer one must not inherit it. */
        self->bytes_to_skip = 0;
        self->has_drawn = false;
        if (self->busy && !extent_holds(real.allocator_code, caller->return_address))
            tracker_miss();
        return false;
    }
    tracker_become_busy();
    return true;
}

static inline void tracker_leave(void)
{
    atomic_signal_fence(memory_order_seq_cst);
    heap_thread.busy = 0;
}

HOT bool tracker_is_recording(void)
{
    return USUALLY(process.book) &&
           USUALLY(!atomic_load_explicit(process.is_paused, memory_order_relaxed));
}

void tracker_record(const void *block, size_t size, const Caller *caller);

/* The same for a thread with a ledger, given what proofs_try_next said. */
void tracker_record_in(Ledger *ledger, const Proof *proof, const void *block, size_t size,
                       const Caller *caller);

/* `block` is NULL if the allocation failed. */
static inline void tracker_leave_with(const void *block, size_t size, const Caller *caller)
{
    if (block && !tracker_skips(size))
        tracker_record(block, size, caller);
    /* A leak checker excuses the loader's blocks by their caller, which is now the hook. */
    if (real.excuse_leak && extent_holds(real.loader_code, caller->return_address))
        real.excuse_leak(block);
    tracker_leave();
}

void tracker_free_known(const void *block);

/* Before the real call, since another thread may get the address after it. Needs no entering. */
static inline void tracker_free(const void *block)
{
    if (blocks_may_hold(block))
        tracker_free_known(block);
}

/* A resize first sets the block aside, and afterwards either lets it go or puts it back. */
Block tracker_set_aside(const void *block);
void tracker_settle(Block block, bool is_gone);

/* Pages that no longer hold what they did; and a new mapping, once its pages are cleared so.
 * The first returns whether any of them had been recorded. Both need mappings_lock. */
bool tracker_unmap(const void *start, size_t size);
void tracker_map(const void *start, size_t size, const Caller *caller);

/* Starts with nothing recorded, also in a child. */
void tracker_begin(WireHeapBook *book);
void tracker_end_thread(void);
