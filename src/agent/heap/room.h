/* Memory for the heap's bookkeeping, none of which may come from the heap. */
#pragma once

#include "agent/agent.h"
#include "agent/lock.h"
#include "agent/pages.h"
#include "unwind/hash.h"

/* These keep the usual path straight: a jump that is taken costs as much as four instructions. */
#define USUALLY(condition) __builtin_expect(!!(condition), 1)
#define RARELY(condition) __builtin_expect(!!(condition), 0)

/* The kernel wipes this page in a child, so that even one made without fork's handlers cannot write
 * in its parent's book. */
typedef struct {
    /* So much else that a hook reads is at a page's start that the cache cannot hold it all. */
    _Alignas(ARCH_LARGEST_PAGE) uint8_t padding[ARCH_SMALLEST_PAGE / 2];
    WireHeapBook *book; /* NULL while nothing is being recorded */
    const _Atomic bool *is_paused;
    uint64_t sample_bytes;
    _Atomic bool is_known; /* the recorder has heard of this process, if only that it is left out */
} OpenBook;

extern __attribute__((visibility("hidden"))) OpenBook process;
extern __attribute__((visibility("hidden"))) uint8_t *_Atomic room_pools[WIRE_HEAP_POOLS];

/* Calls went unseen, since a signal kept a hook from finishing. */
static inline void room_note_interruption(void)
{
    if (process.book)
        process.book->was_interrupted = true;
}

/* Fails if the lock is stuck, and notes that in the book. */
static inline bool room_lock(Lock *lock)
{
    if (lock_take(lock))
        return true;
    room_note_interruption();
    return false;
}

static inline void *room_at(WireHeapRef ref)
{
    return atomic_load_explicit(&room_pools[wire_heap_pool(ref)], memory_order_relaxed) +
           wire_heap_offset(ref);
}

/* These fail, with WIRE_HEAP_NOWHERE or NULL, if there is no room. What they give is zeroed. */

/* A chunk that is in no book yet. */
WireHeapRef room_take_chunk(void);

/* A chunk in the process's book. Only its first page is counted as resident. */
WireHeapRef room_add_chunk(WireHeapContent content, WireHeapRef ledger);

/* Private memory that is resident at once, and counted. */
void *room_map_table(size_t size);
void room_unmap_table(void *table, size_t size);
