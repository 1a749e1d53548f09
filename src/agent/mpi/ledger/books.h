/* The rank's state, its threads, and who may write when.
 *
 * One lock guards it all, and is never held while MPI runs. As long as only one thread has called
 * MPI, taking it is a plain store: the second thread to come pays for the barrier. */
#pragma once

#include "agent/hooks.h"
#include "agent/lock.h"
#include "agent/mpi/ledger/index.h"
#include "agent/mpi/ledger/shortcuts.h"

enum {
    CALL_STEP_LIMIT = WIRE_MPI_STEPS / 4,
};

/* A thread, which is in one call at a time. */
struct MpiCall {
    uint64_t stack_pointer; /* the caller's; 0 between calls */
    uint64_t return_address;
    uint64_t start_tick;
    uint64_t end_tick; /* 0 until the real call has returned */
    WireMpiSite *site;
    WireMpiThread *shown;
    uint32_t step_count; /* which may be more than there is room for */
    uint32_t site_number;
    uint32_t number;
    uint8_t kind;
    bool is_inside; /* it is part of the rank's time in MPI */
    bool is_counted;
    _Atomic bool writes_alone;

    MpiCall *next_idle;
    WireMpiThread unshown; /* for when the book has no place left */
    Trail trail;
    Trail inner_trail; /* of calls that seem to come from within this one */
    bool is_walking_inner_trail;
    Shortcuts shortcuts;
    WireMpiStep steps[CALL_STEP_LIMIT];
};

/* The kernel wipes it in a child, even in one that is made without fork's handlers. */
typedef struct {
    _Alignas(ARCH_LARGEST_PAGE) WireMpiBook *book; /* NULL while nothing is being recorded */
    const WireMpiShared *settings;
    bool counts_cycles;
    bool is_running; /* between MPI_Init and MPI_Finalize */
    _Atomic bool is_shared;
    Lock lock;
    uint32_t threads_inside;
    uint64_t head;
    uint64_t tail; /* as last read */
    int64_t steps_left;

    Index nodes;
    Index sites;
    Index pairs;
    Index ordinals; /* the next for each envelope */
    Index groups;
    uint32_t node_count; /* the book's counts, which a wild pointer could change */
    uint32_t site_count;
    uint32_t pair_count;
    uint32_t communicator_count;
    uint32_t range_count;
    uint32_t thread_count;

    int32_t segment;
    uint32_t threads_joined;
    MpiCall *first_thread;
    MpiCall *idle_threads;
} Books;

extern __attribute__((visibility("hidden"))) Books books;
extern __attribute__((visibility("hidden"))) AGENT_THREAD_LOCAL MpiCall *own_call;

/* Sets and returns `own_call`; NULL if the thread cannot be recorded. */
MpiCall *books_join(bool may_open);

/* The calling thread has made its last call. It holds the lock. */
void books_part(MpiCall *call);

/* For a rank that may be gone in a moment: gives the recorder a while to attach the book. */
void books_hand_over(void);

/* Copies as much as fits in WIRE_MPI_TEXT_SIZE bytes. */
void books_copy_text(char *to, const char *text);

HOT uint64_t books_now_tick(void)
{
    return __builtin_expect(books.counts_cycles, true) ? arch_cycles() : (uint64_t)hook_now_ns();
}

bool books_lock_shared(void);

/* Fails if nothing is being recorded any more. Then `call` may be gone. */
HOT bool books_lock(MpiCall *call)
{
    if (__builtin_expect(books.book != NULL, true) &&
        !atomic_load_explicit(&books.is_shared, memory_order_relaxed)) {
        atomic_store_explicit(&call->writes_alone, true, memory_order_relaxed);
        atomic_signal_fence(memory_order_seq_cst);
        if (__builtin_expect(!atomic_load_explicit(&books.is_shared, memory_order_relaxed), true))
            return true;
        call->writes_alone = false;
    }
    return books_lock_shared();
}

HOT void books_unlock(MpiCall *call)
{
    if (atomic_load_explicit(&call->writes_alone, memory_order_relaxed))
        atomic_store_explicit(&call->writes_alone, false, memory_order_release);
    else
        lock_release(&books.lock);
}
