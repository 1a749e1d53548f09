#include "agent/calls/tallies.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

#include "agent/calls/loaded.h"
#include "agent/calls/recorder.h"
#include "agent/timing/probe.h"

enum {
    BOOK_LIMIT = 1 << 16,
    FIRST_BITS = 8,
    MORE_BITS = 2,
};

/* Open addressing. A search runs on past the last hashed slot, into a margin that cannot fill. */
typedef struct {
    uint32_t bits;
    uint32_t used;
    WirePair *slots[];
} Index;

/* What one thread counts with. */
typedef struct {
    Index *index;
    WirePair *_Atomic next; /* in its current page */
    void *_Atomic holder;   /* the address of that thread's `held_book` */
    _Atomic int32_t ending_tid;
} Book;

typedef struct {
    _Atomic uint32_t counter;
    int32_t pid;
    Book books[BOOK_LIMIT];
} Ledger;

_Static_assert(offsetof(WirePair, probe) == TALLY_PROBE &&
                   offsetof(WirePair, calls) == TALLY_CALLS &&
                   offsetof(Index, slots) == INDEX_SLOTS,
               "entry.S and the stubs read these");

/* The thread's Index, with the hash's shift in its low bits. Each further load on the way to a
 * tally would add a sixth to the cost of a call. */
AGENT_THREAD_LOCAL uintptr_t tallies_index;
static AGENT_THREAD_LOCAL Book *held_book;
static AGENT_THREAD_LOCAL bool is_forking;
AGENT_THREAD_LOCAL bool tallies_are_muted;

static Ledger *ledger;
static _Atomic uint32_t books_used;
static uint32_t program;

/* The kernel clears it in a child, however that was forked, so the child starts afresh. */
static void *map_memory(size_t size)
{
    long address = arch_syscall6(SYS_mmap, 0, (long)size, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (address < 0)
        return NULL;
    arch_syscall(SYS_madvise, address, (long)size, MADV_NOHUGEPAGE, 0);
    if (arch_syscall(SYS_madvise, address, (long)size, MADV_WIPEONFORK, 0) == 0)
        return (void *)address;
    arch_syscall(SYS_munmap, address, (long)size, 0, 0);
    return NULL;
}

/* 0 if the recorder cannot be told whose it is. */
static uint32_t own_counter(void)
{
    if (ledger->counter)
        return ledger->counter;
    uint32_t counter = ++recorder_shared()->counters;
    WireCounter record = {agent_header((WireType)WIRE_CALLS_COUNTER), counter, program ?: counter};
    record.header.pid = ledger->pid = (int32_t)arch_syscall(SYS_getpid, 0, 0, 0, 0);
    record.header.tid = (int32_t)arch_syscall(SYS_gettid, 0, 0, 0, 0);
    if (recorder_send(&record.header, sizeof record))
        atomic_compare_exchange_strong(&ledger->counter, &(uint32_t){0}, counter);
    return ledger->counter;
}

static void begin_fork(void)
{
    is_forking = true;
}

static void end_fork(void)
{
    is_forking = false;
}

uint32_t tallies_begin(void)
{
    pthread_atfork(begin_fork, end_fork, end_fork);
    ledger = map_memory(sizeof *ledger);
    program = ledger ? own_counter() : 0;
    return program;
}

uint64_t tallies_index_distance(void)
{
    return (uint64_t)&tallies_index - (uint64_t)__builtin_thread_pointer();
}

static bool holds(const Book *book)
{
    return book && book->holder == &held_book;
}

void tallies_end_thread(void)
{
    if (holds(held_book))
        held_book->ending_tid = (int32_t)arch_syscall(SYS_gettid, 0, 0, 0, 0);
}

static uint32_t book_count(void)
{
    return books_used < BOOK_LIMIT ? books_used : BOOK_LIMIT;
}

/* A holder is gone if its thread-local storage is now ours, or if the kernel says so. Whoever
 * clears `ending_tid` gets the book. */
static bool inherit(Book *book)
{
    int32_t tid = book->ending_tid;
    if (tid == 0)
        return false;
    if (!holds(book) && arch_syscall(SYS_tgkill, ledger->pid, tid, 0, 0) != -ESRCH)
        return false;
    if (!atomic_compare_exchange_strong(&book->ending_tid, &tid, 0))
        return false;
    book->holder = &held_book;
    return true;
}

static Book *own_book(void)
{
    if (holds(held_book))
        return held_book;
    for (uint32_t i = book_count(); i-- > 0;)
        if (inherit(&ledger->books[i]))
            return held_book = &ledger->books[i];
    uint32_t number = books_used < BOOK_LIMIT ? books_used++ : BOOK_LIMIT;
    if (number >= BOOK_LIMIT)
        return NULL;
    ledger->books[number].holder = &held_book;
    return held_book = &ledger->books[number];
}

static WirePage *claim_page(uint32_t counter)
{
    _Atomic uint32_t *first_free = &recorder_shared()->first_free_page;
    uint32_t first = *first_free;
    for (uint32_t page = first; page < recorder_page_count; page++) {
        _Atomic uint32_t *owner = &recorder_counts->owners[page];
        if (*owner == 0 && atomic_compare_exchange_strong(owner, &(uint32_t){0}, counter)) {
            atomic_compare_exchange_strong(first_free, &first, page + 1);
            return &recorder_counts->pages[page];
        }
    }
    atomic_compare_exchange_strong(first_free, &first, recorder_page_count);
    return NULL;
}

static WirePair *new_tally(Book *book, uint32_t counter)
{
    WirePair *next = book->next;
    while ((uintptr_t)next % sizeof(WirePage) != 0)
        if (atomic_compare_exchange_strong(&book->next, &next, next + 1))
            return next;
    WirePage *page = claim_page(counter);
    if (page)
        book->next = &page->tallies[1];
    return page ? page->tallies : NULL;
}

static size_t slot_count(uint32_t bits)
{
    return 3UL << (bits - 1);
}

static uint32_t hash_shift(const Index *index)
{
    return 32 - index->bits;
}

/* The slot that has this pair, or else the empty one where it belongs. */
static WirePair **slot_of(Index *index, uint64_t return_address, uint64_t probe)
{
    uint32_t hash = (uint32_t)(return_address * TALLY_RETURN_FACTOR + probe * TALLY_PROBE_FACTOR);
    WirePair **slot = &index->slots[hash >> hash_shift(index)];
    while (*slot && ((*slot)->return_address != return_address || (*slot)->probe != probe))
        slot++;
    return slot;
}

static void insert(Index *index, WirePair *tally)
{
    __atomic_fetch_add(&index->used, 1, __ATOMIC_RELAXED);
    *slot_of(index, tally->return_address, tally->probe) = tally;
}

/* An old index is never unmapped: the code that a signal interrupted may be reading it. */
static Index *roomy_index(Book *book)
{
    Index *old = book->index;
    if (old && old->used < 1U << (old->bits - 2))
        return old;
    uint32_t bits = old ? old->bits + MORE_BITS : FIRST_BITS;
    Index *index = map_memory(sizeof(Index) + slot_count(bits) * sizeof(WirePair *));
    if (!index)
        return NULL;
    index->bits = bits;
    for (size_t i = 0; old && i < slot_count(old->bits); i++)
        if (old->slots[i] && old->slots[i]->return_address)
            insert(index, old->slots[i]);
    __atomic_store_n(&book->index, index, __ATOMIC_RELEASE);
    return index;
}

/* A tally knows its caller by the last byte of the call, as a stack does. */
static uint64_t caller_at(uint64_t return_address)
{
    return loaded_locate(probe_true_return(return_address) - 1);
}

void tallies_add(uint64_t return_address, uint64_t probe)
{
    /* While the C library tidies up in a child, the recorder has yet to hear of that. */
    if (tallies_are_muted || (is_forking && !ledger->counter))
        return;
    uint32_t counter = own_counter();
    Book *book = counter ? own_book() : NULL;
    Index *index = book ? roomy_index(book) : NULL;
    if (index)
        tallies_index = (uintptr_t)index | hash_shift(index);
    WirePair *tally = index ? *slot_of(index, return_address, probe) : NULL;
    if (tally) { /* in a book that the thread has just inherited */
        __atomic_fetch_add(&tally->calls, 1, __ATOMIC_RELAXED);
        return;
    }
    tally = index ? new_tally(book, counter) : NULL;
    if (!tally) {
        recorder_shared()->lost_calls++;
        return;
    }
    *tally = (WirePair){return_address, probe, 0, caller_at(return_address)};
    __atomic_store_n(&tally->calls, 1, __ATOMIC_RELEASE);
    insert(index, tally);
}

uint64_t tallies_rehearse(uint64_t (*measure)(Rehearsed *))
{
    WirePair tally = {0};
    /* An Index with that in its first slot, to which zeros hash. */
    _Alignas(INDEX_ALIGNMENT) uint64_t index[] = {0, (uint64_t)&tally};
    uintptr_t real = tallies_index;
    tallies_index = (uintptr_t)index;
    uint64_t figure = measure(tallies_mock_stub);
    tallies_index = real;
    return figure;
}

void tallies_forget_callers(uint64_t start, uint64_t end)
{
    for (uint32_t i = 0; i < book_count(); i++) {
        const Index *index = __atomic_load_n(&ledger->books[i].index, __ATOMIC_ACQUIRE);
        for (size_t at = 0; index && at < slot_count(index->bits); at++) {
            WirePair *tally = index->slots[at];
            if (tally && probe_true_return(tally->return_address) - start < end - start &&
                tally->caller != caller_at(tally->return_address))
                tally->return_address = 0;
        }
    }
}
