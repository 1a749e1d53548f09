/* -a threading: pairs the beginning and end of each wait, and finds who held it up and who ended
 * it. Hooks and tracepoints both report here, in order of CLOCK_MONOTONIC time. */
#pragma once

#include "record/account/tasks.h"
#include "wire/waits.h"

typedef struct {
    WaitKind kind;
    WireObject object; /* its locations in the profile's terms */
    const char *name;  /* that the program gave to it, or NULL */
    uint32_t stack_id;
    TaskId awaited; /* the lock's owner or the thread being joined; all zero if unknown */
    int64_t since_ns;
} WaitStart;

/* As in WireWaitEnd. */
typedef struct {
    int64_t until_ns;
    int64_t busy_ns;
    uint64_t ready_pipe;
    TaskId reaped; /* all zero if none was */
    bool gave_up;
} WaitFinish;

WaitLedger *wait_ledger_new(Tasks *tasks);
void wait_ledger_free(WaitLedger *ledger);

void wait_ledger_begin(WaitLedger *ledger, Thread *thread, const WaitStart *start);
void wait_ledger_end(WaitLedger *ledger, Thread *thread, const WaitFinish *finish);

/* `stack_id` may be 0. */
void wait_ledger_release(WaitLedger *ledger, Thread *thread, WaitKind kind, uint64_t address,
                         uint32_t stack_id, int64_t time_ns);

void wait_ledger_end_region(WaitLedger *ledger, Thread *thread, const WireObject *region,
                            int64_t since_ns, int64_t threads, int64_t time_ns);

void wait_ledger_add_dropped(WaitLedger *ledger, Thread *thread, WaitKind kind, int64_t count,
                             int64_t wait_ns, int64_t time_ns);

/* The thread was blocked between these times of the result's. It counts if no wait explains it. */
void wait_ledger_add_block(WaitLedger *ledger, Thread *thread, int64_t start_ns, int64_t end_ns);

/* The thread, and perhaps with it its process, is about to end: that wakes those who await it. */
void wait_ledger_note_exit(WaitLedger *ledger, Thread *thread, bool whole_process, int64_t time_ns);

/* Nothing more will be heard of the thread. A wait that it is in goes down as unfinished. */
void wait_ledger_close_thread(WaitLedger *ledger, Thread *thread, int64_t time_ns);

/* Puts what is new into the profile's batch, with the waits that are in progress. */
void wait_ledger_settle(WaitLedger *ledger, int64_t now_ns);

void thread_waits_free(ThreadWaits *waits);

/* Whether a thread that is on a CPU is only spinning; whether it is in a wait at all. */
bool thread_is_spinning(const Thread *thread);
bool thread_is_waiting(const Thread *thread);
