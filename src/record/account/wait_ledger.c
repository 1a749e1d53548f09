/* Inside this file, times are the result's. */
#include "record/account/wait_ledger.h"

#include "record/account/wait_objects.h"
#include "record/account/wait_queue.h"
#include "record/clock.h"
#include "record/hash.h"

/* How soon after a process's exit a poll, or a read at end of file, is taken to be its doing. */
#define EXIT_NOTICED_WITHIN_NS (10 * NS_PER_MS)

/* A call that turns out to have blocked is told of afterwards, so a block waits for its claim. */
#define BLOCK_CLAIMED_WITHIN_NS (5 * NS_PER_SECOND)

enum {
    RECENT_SLOTS = 4096,
    UNCLAIMED_BLOCK_LIMIT = 4096,
};

/* Queues for what has no address. No object lies this low, or this high. */
#define PARKING_ADDRESS 1
#define JOIN_ADDRESS(tid) (1ULL << 63 | (uint32_t)(tid))

typedef struct {
    int64_t start_ns;
    int64_t end_ns;
} Block;

struct ThreadWaits {
    bool is_open;
    WaitKind kind;
    uint64_t address;
    StoreWait row;
    TaskId awaited;
    Release barrier_opener;
    Waiter waiter;
    GArray *blocks; /* unclaimed */
    bool has_exited;
    bool is_closed;
    StoreOpenWait published;
};

typedef struct {
    uint64_t key;
    Release release;
} Recent;

struct WaitLedger {
    Tasks *tasks;
    Profile *profile;
    WaitObjects *objects;
    GHashTable *queues;
    Recent pipes[RECENT_SLOTS]; /* the last read or write, by inode */
    Recent exits[RECENT_SLOTS]; /* by pid */
    Recent stuck[RECENT_SLOTS]; /* where threads were waiting when they ended, by id */
    Release last_exit;
};

static const struct {
    const char *reason;
    bool is_lock;  /* it has one holder after another */
    bool may_spin; /* CPU time inside it is no work */
} kinds[WAIT_KINDS] = {
    [WAIT_MUTEX] = {"lock", true, true},
    [WAIT_RWLOCK] = {"lock", true, true},
    [WAIT_SPINLOCK] = {"lock", true, true},
    [WAIT_CONDITION] = {"condition", false, true},
    [WAIT_SEMAPHORE] = {"semaphore", false, true},
    [WAIT_BARRIER] = {"barrier", false, true},
    [WAIT_FUTEX_LOCK] = {"lock", true, true},
    [WAIT_FUTEX] = {"futex", false, true},
    [WAIT_OMP_CRITICAL] = {"lock", true, true},
    [WAIT_OMP_LOCK] = {"lock", true, true},
    [WAIT_OMP_BARRIER] = {"barrier", false, true},
    [WAIT_PARKED] = {"parked", false, true},
    [WAIT_JOIN] = {"join"},
    [WAIT_SLEEP] = {"sleep"},
    [WAIT_SIGNAL] = {"signal"},
    [WAIT_CHILD] = {"child"},
    [WAIT_POLL] = {"poll"},
    [WAIT_FILE] = {"file"},
    [WAIT_PIPE] = {"pipe"},
    [WAIT_SOCKET] = {"socket"},
    [WAIT_TERMINAL] = {"terminal"},
    [WAIT_OTHER] = {"other"},
};

WaitLedger *wait_ledger_new(Tasks *tasks)
{
    WaitLedger *ledger = g_new0(WaitLedger, 1);
    ledger->tasks = tasks;
    ledger->profile = tasks->profile;
    ledger->objects = wait_objects_new(tasks->profile);
    ledger->queues = wait_queues_new();
    return ledger;
}

void wait_ledger_free(WaitLedger *ledger)
{
    wait_objects_free(ledger->objects);
    g_hash_table_unref(ledger->queues);
    g_free(ledger);
}

bool thread_is_waiting(const Thread *thread)
{
    return thread->waits && thread->waits->is_open;
}

bool thread_is_spinning(const Thread *thread)
{
    return thread_is_waiting(thread) && kinds[thread->waits->kind].may_spin;
}

static ThreadWaits *waits_of(Thread *thread)
{
    if (!thread->waits) {
        thread->waits = g_new0(ThreadWaits, 1);
        thread->waits->waiter.owner = thread;
        thread->waits->blocks = g_array_new(false, false, sizeof(Block));
    }
    return thread->waits;
}

static void emit(WaitLedger *ledger, StoreWait row)
{
    /* One that lies outside the recording has been squeezed to nothing. */
    if (row.wait_ns > 0 || row.end_ns > row.start_ns)
        g_array_append_val(ledger->profile->batch->waits, row);
}

static StoreWait stackless_wait(WaitLedger *ledger, const Thread *thread, WaitKind kind,
                                Block block)
{
    return (StoreWait){.start_ns = block.start_ns,
                       .end_ns = block.end_ns,
                       .wait_ns = block.end_ns - block.start_ns,
                       .count = 1,
                       .reason = kinds[kind].reason,
                       .thread_id = thread->row.id,
                       .stack_id = profile_stack(ledger->profile, NULL, (UnwindResult){0}, NULL)};
}

/* Those that ended by `time_ns` belong to no wait. The rest are dropped if `rest_is_claimed`. */
static void emit_blocks(WaitLedger *ledger, Thread *thread, int64_t time_ns, bool rest_is_claimed)
{
    GArray *blocks = thread->waits->blocks;
    guint done = 0;
    for (; done < blocks->len && g_array_index(blocks, Block, done).end_ns <= time_ns; done++)
        emit(ledger,
             stackless_wait(ledger, thread, WAIT_OTHER, g_array_index(blocks, Block, done)));
    g_array_remove_range(blocks, 0, rest_is_claimed ? blocks->len : done);
}

void wait_ledger_add_block(WaitLedger *ledger, Thread *thread, int64_t start_ns, int64_t end_ns)
{
    ThreadWaits *waits = waits_of(thread);
    if (waits->is_open || end_ns <= start_ns)
        return;
    if (waits->blocks->len == UNCLAIMED_BLOCK_LIMIT)
        emit_blocks(ledger, thread, INT64_MAX, false);
    /* A parked worker's wait, or a barrier's, may have been ended for it while it slept. */
    g_array_append_val(waits->blocks, ((Block){MAX(start_ns, waits->row.end_ns), end_ns}));
}

static Recent *recent_slot(Recent *table, uint64_t key)
{
    return &table[hash_word(key) % RECENT_SLOTS];
}

static Release recall(Recent *table, uint64_t key)
{
    const Recent *slot = recent_slot(table, key);
    return slot->key == key ? slot->release : (Release){0};
}

static uint64_t exit_key(TaskId pid)
{
    return (uint64_t)pid.namespace << 32 | (uint32_t)pid.id;
}

static bool could_wake(const ThreadWaits *waits, Release release)
{
    return release.thread_id != 0 && release.thread_id != waits->row.thread_id &&
           release.time_ns >= waits->row.start_ns;
}

/* The first thread to leave a barrier shows that it has opened, before any can have come back. */
static void open_barrier(WaitQueue *queue)
{
    const Waiter *last = queue->waiters.tail->data;
    const ThreadWaits *opener = ((const Thread *)last->owner)->waits;
    for (GList *link = queue->waiters.tail; link; link = link->prev) {
        ThreadWaits *waits = ((Thread *)((Waiter *)link->data)->owner)->waits;
        if (waits->barrier_opener.thread_id != 0)
            break;
        waits->barrier_opener =
            (Release){opener->row.thread_id, opener->row.stack_id, last->since_ns};
    }
}

static Release find_waker(WaitLedger *ledger, ThreadWaits *waits, const WaitFinish *finish)
{
    Release found = {0};
    WaitKind kind = waits->kind;
    if (kind == WAIT_BARRIER || kind == WAIT_OMP_BARRIER) {
        if (waits->barrier_opener.thread_id == 0)
            open_barrier(waits->waiter.queue);
        found = waits->barrier_opener;
    } else if (waits->waiter.queue && waits->waiter.saw_release && !finish->gave_up) {
        found = waits->waiter.queue->latest;
    } else if (finish->reaped.id != 0) {
        found = recall(ledger->exits, exit_key(finish->reaped));
    } else if (kind == WAIT_PIPE || finish->ready_pipe) {
        found = recall(ledger->pipes, finish->ready_pipe ?: waits->address);
    }

    /* An exit closes pipes and raises SIGCHLD without a word from the process itself. */
    bool hears_of_exits =
        kind == WAIT_PIPE || kind == WAIT_POLL || kind == WAIT_SIGNAL || kind == WAIT_CHILD;
    if (!could_wake(waits, found) && hears_of_exits &&
        ledger->last_exit.time_ns > waits->row.end_ns - EXIT_NOTICED_WITHIN_NS)
        found = ledger->last_exit;
    return could_wake(waits, found) ? found : (Release){0};
}

/* A lock's earlier holders get rows of their own, and `row` keeps what is left for the last. */
static void blame_holders(WaitLedger *ledger, const ThreadWaits *waits, StoreWait *row)
{
    Hold shares[QUEUE_HOLDER_LIMIT];
    size_t count = waiter_blame(&waits->waiter, row->end_ns, shares);
    for (size_t i = 0; i < count; i++) {
        row->holder_thread_id = shares[i].holder.thread_id;
        row->holder_stack_id = shares[i].holder.stack_id;
        row->wait_ns = shares[i].held_ns;
        if (i + 1 < count)
            emit(ledger, *row);
    }
}

/* In a wait that never ended, the holder is where it is itself waiting, or last was. */
static void blame_present_holder(WaitLedger *ledger, const ThreadWaits *waits, StoreWait *row)
{
    const Thread *holder = tasks_thread(ledger->tasks, waits->awaited);
    if (holder && row->holder_thread_id == 0)
        row->holder_thread_id = holder->row.id;
    if (holder && holder->row.id == row->holder_thread_id && thread_is_waiting(holder))
        row->holder_stack_id = holder->waits->row.stack_id;
    else
        row->holder_stack_id = recall(ledger->stuck, row->holder_thread_id).stack_id;
    *recent_slot(ledger->stuck, row->thread_id) =
        (Recent){row->thread_id, {.stack_id = row->stack_id}};
}

static void close_wait(WaitLedger *ledger, Thread *thread, int64_t time_ns,
                       const WaitFinish *finish)
{
    ThreadWaits *waits = thread->waits;
    waits->row.end_ns = MAX(time_ns, waits->row.start_ns);
    StoreWait row = waits->row;
    row.wait_ns = row.end_ns - row.start_ns;
    row.unfinished = !finish;
    if (finish)
        row.wait_ns -= CLAMP(finish->busy_ns, 0, row.wait_ns);
    else
        blame_present_holder(ledger, waits, &row);

    Release waker = finish ? find_waker(ledger, waits, finish) : (Release){0};
    if (kinds[waits->kind].is_lock && finish) {
        blame_holders(ledger, waits, &row);
    } else if (waker.thread_id != 0) {
        row.holder_thread_id = waker.thread_id;
        row.holder_stack_id = waker.stack_id;
    }
    row.count = 1;
    row.waker_thread_id = waker.thread_id;
    row.woken_ns = MIN(waker.time_ns, row.end_ns);
    emit(ledger, row);
    waiter_leave(&waits->waiter, ledger->queues);
    waits->is_open = false;
}

static QueueKey queue_key(const Thread *thread, uint64_t address)
{
    return (QueueKey){address, thread->process->row.id};
}

static uint64_t queue_address(const WaitStart *start)
{
    if (start->kind == WAIT_PARKED)
        return PARKING_ADDRESS;
    if (start->kind == WAIT_JOIN)
        return start->awaited.id != 0 ? JOIN_ADDRESS(start->awaited.id) : 0;
    return kinds[start->kind].may_spin ? start->object.address ?: PARKING_ADDRESS + 1 : 0;
}

void wait_ledger_begin(WaitLedger *ledger, Thread *thread, const WaitStart *start)
{
    ThreadWaits *waits = waits_of(thread);
    int64_t since_ns = MAX(profile_time(ledger->profile, start->since_ns), thread->row.start_ns);
    if (waits->is_open)
        close_wait(ledger, thread, since_ns, &(WaitFinish){.gave_up = true});
    since_ns = MAX(since_ns, waits->row.end_ns);
    emit_blocks(ledger, thread, since_ns, true);

    tasks_place(ledger->tasks, thread, start->since_ns);
    waits->is_open = true;
    waits->kind = start->kind;
    waits->address = start->object.address;
    const Thread *awaited = tasks_thread(ledger->tasks, start->awaited);
    waits->awaited = start->awaited;
    waits->barrier_opener = (Release){0};
    waits->row = (StoreWait){
        .start_ns = since_ns,
        .reason = kinds[start->kind].reason,
        .thread_id = thread->row.id,
        .stack_id = start->stack_id,
        .object_id = wait_objects_id(ledger->objects, thread->process->row.id, start->kind,
                                     &start->object, start->name, start->stack_id),
        .holder_thread_id = awaited ? awaited->row.id : 0,
    };
    uint64_t address = queue_address(start);
    if (address != 0)
        waiter_join(&waits->waiter, ledger->queues, queue_key(thread, address), since_ns);
    tasks_update_load(ledger->tasks, thread, since_ns);
}

/* Whoever got the lock is now the one that the others are waiting for. */
static void pass_ownership(const WaitQueue *queue, const Thread *owner)
{
    enum {
        MOST_WAITERS_TOLD = 64, /* a deadlock has few, and a convoy must stay cheap */
    };
    const GList *link = queue->waiters.head;
    for (int told = 0; link && told < MOST_WAITERS_TOLD; link = link->next, told++) {
        ThreadWaits *waits = ((Thread *)((Waiter *)link->data)->owner)->waits;
        waits->awaited = owner ? owner->id : (TaskId){0};
        waits->row.holder_thread_id = owner ? owner->row.id : 0;
    }
}

void wait_ledger_end(WaitLedger *ledger, Thread *thread, const WaitFinish *finish)
{
    if (!thread_is_waiting(thread))
        return;
    const ThreadWaits *waits = thread->waits;
    int64_t until_ns = profile_time(ledger->profile, finish->until_ns);
    close_wait(ledger, thread, until_ns, finish);
    const WaitQueue *queue = wait_queues_find(ledger->queues, queue_key(thread, waits->address));
    if (queue && kinds[waits->kind].is_lock && !finish->gave_up)
        pass_ownership(queue, thread);
    tasks_update_load(ledger->tasks, thread, until_ns);
}

void wait_ledger_release(WaitLedger *ledger, Thread *thread, WaitKind kind, uint64_t address,
                         uint32_t stack_id, int64_t time_ns)
{
    Release release = {thread->row.id, stack_id, profile_time(ledger->profile, time_ns)};
    if (kind == WAIT_PIPE) {
        *recent_slot(ledger->pipes, address) = (Recent){address, release};
        return;
    }
    /* The start of any region wakes the parked. */
    if (kind == WAIT_OMP_BARRIER || kind == WAIT_PARKED)
        address = PARKING_ADDRESS;
    WaitQueue *queue = wait_queues_find(ledger->queues, queue_key(thread, address));
    if (!queue)
        return;
    wait_queue_release(queue, release);
    if (kinds[kind].is_lock)
        pass_ownership(queue, NULL);
}

void wait_ledger_end_region(WaitLedger *ledger, Thread *thread, const WireObject *region,
                            int64_t since_ns, int64_t threads, int64_t time_ns)
{
    Profile *profile = ledger->profile;
    int64_t elapsed_ns = profile_time(profile, time_ns) - profile_time(profile, since_ns);
    wait_objects_count_region(ledger->objects, thread->process->row.id, region, elapsed_ns,
                              threads);

    QueueKey key = queue_key(thread, region->address);
    for (WaitQueue *queue = NULL; (queue = wait_queues_find(ledger->queues, key));) {
        Thread *worker = ((Waiter *)queue->waiters.head->data)->owner;
        wait_ledger_end(ledger, worker, &(WaitFinish){.until_ns = time_ns});
        if (worker != thread && region->address != PARKING_ADDRESS)
            wait_ledger_begin(ledger, worker,
                              &(WaitStart){.kind = WAIT_PARKED,
                                           .stack_id = worker->waits->row.stack_id,
                                           .since_ns = time_ns});
    }
}

void wait_ledger_add_dropped(WaitLedger *ledger, Thread *thread, WaitKind kind, int64_t count,
                             int64_t wait_ns, int64_t time_ns)
{
    /* These waits are what the thread's unclaimed blocks were. */
    g_array_set_size(waits_of(thread)->blocks, 0);
    int64_t at_ns = profile_time(ledger->profile, time_ns);
    StoreWait row = stackless_wait(ledger, thread, kind, (Block){at_ns, at_ns});
    row.count = count;
    row.wait_ns = MIN(wait_ns, at_ns - thread->row.start_ns);
    emit(ledger, row);
}

void wait_ledger_note_exit(WaitLedger *ledger, Thread *thread, bool whole_process, int64_t time_ns)
{
    if (!waits_of(thread)->has_exited)
        wait_ledger_release(ledger, thread, WAIT_JOIN, JOIN_ADDRESS(thread->id.id), 0, time_ns);
    thread->waits->has_exited = true;

    /* The thread that called exit is the cause, and not whichever happened to die last. */
    Process *process = thread->process;
    if (!whole_process)
        return;
    if (process->exiting_thread_id == 0 || process->exiting_thread_id == thread->row.id) {
        process->exiting_thread_id = thread->row.id;
        process->exit_ns = profile_time(ledger->profile, time_ns);
    }
    ledger->last_exit = (Release){process->exiting_thread_id, 0, process->exit_ns};
    uint64_t key = exit_key(process->id);
    *recent_slot(ledger->exits, key) = (Recent){key, ledger->last_exit};
}

/* As at the end of a recording, a block that no wait explains counts as one of its own. */
static StoreOpenWait present_wait(WaitLedger *ledger, const Thread *thread)
{
    const ThreadWaits *waits = thread->waits;
    StoreWait row = {.thread_id = thread->row.id};
    if (waits->is_open) {
        const Thread *holder = tasks_thread(ledger->tasks, waits->awaited);
        row = waits->row;
        if (holder && row.holder_thread_id == 0)
            row.holder_thread_id = holder->row.id;
    } else if (thread->life.state == LIFE_BLOCKED && !waits->is_closed) {
        int64_t since_ns = MAX(thread->life.since_ns, waits->row.end_ns);
        row = stackless_wait(ledger, thread, WAIT_OTHER, (Block){since_ns, since_ns});
    }
    return (StoreOpenWait){row.start_ns, row.reason,    row.thread_id,
                           row.stack_id, row.object_id, row.holder_thread_id};
}

/* Only a change is written, so a thread costs nothing for as long as it sleeps. */
static void publish_present_wait(WaitLedger *ledger, Thread *thread)
{
    StoreOpenWait wait = present_wait(ledger, thread), *published = &thread->waits->published;
    if ((wait.reason || published->reason) && memcmp(&wait, published, sizeof wait) != 0)
        g_array_append_val(ledger->profile->batch->open_waits, wait);
    *published = wait;
}

void wait_ledger_close_thread(WaitLedger *ledger, Thread *thread, int64_t time_ns)
{
    ThreadWaits *waits = waits_of(thread);
    if (waits->is_open)
        close_wait(ledger, thread, profile_time(ledger->profile, time_ns), NULL);
    emit_blocks(ledger, thread, INT64_MAX, false);
    waits->is_closed = true;
    publish_present_wait(ledger, thread);
}

void thread_waits_free(ThreadWaits *waits)
{
    g_array_unref(waits->blocks);
    g_free(waits);
}

void wait_ledger_settle(WaitLedger *ledger, int64_t now_ns)
{
    int64_t claimed_by_ns = profile_time(ledger->profile, now_ns) - BLOCK_CLAIMED_WITHIN_NS;
    GHashTableIter threads;
    g_hash_table_iter_init(&threads, ledger->tasks->threads);
    for (Thread *thread = NULL; g_hash_table_iter_next(&threads, NULL, (void **)&thread);) {
        waits_of(thread);
        emit_blocks(ledger, thread, claimed_by_ns, false);
        publish_present_wait(ledger, thread);
    }
    wait_objects_settle(ledger->objects);
}
