#include "agent/wait.h"

#include "agent/waits/lock_names.h"

enum {
    FLUSH_PAUSE_NS = 1000000,
    FLUSH_TRIES = 1000,
};

/* When the rings are full the stacks are given up, but not the totals. */
typedef struct {
    uint64_t serial; /* of the latest wait */
    int64_t last_end_ns;
    bool end_is_unsent;
    bool has_dropped;
    WireWaitEnd end;
    WireDroppedWaits dropped;
} Backlog;

static AGENT_THREAD_LOCAL Backlog backlog;

AGENT_THREAD_LOCAL bool wait_is_covered;

/* Returns whether nothing is left. */
static bool send_backlog(void)
{
    if (backlog.end_is_unsent)
        backlog.end_is_unsent = !hook_send(&backlog.end.header, sizeof backlog.end, NULL, 0);
    if (backlog.has_dropped && !backlog.end_is_unsent) {
        backlog.dropped.header.type = WIRE_DROPPED_WAITS;
        backlog.has_dropped = !hook_send(&backlog.dropped.header, sizeof backlog.dropped, NULL, 0);
        if (!backlog.has_dropped)
            backlog.dropped = (WireDroppedWaits){0};
    }
    return !backlog.end_is_unsent && !backlog.has_dropped;
}

/* This is the last chance, so it waits for room. A recorder that once made none is not waited for
 * again: it may be dead. */
void wait_flush(void)
{
    static _Atomic bool recorder_is_stuck;
    const struct timespec pause = {0, FLUSH_PAUSE_NS};
    for (int tries = 0; !send_backlog() && current_thread && agent_is_recording(); tries++) {
        if (tries == FLUSH_TRIES)
            recorder_is_stuck = true;
        if (recorder_is_stuck)
            return;
        arch_syscall(SYS_nanosleep, (long)&pause, 0, 0, 0);
    }
}

static WireObject describe(WaitKind kind, uint64_t address, CodeLocation made_at)
{
    bool is_memory = kind < WAIT_OMP_BARRIER && address != 0;
    return (WireObject){address, is_memory ? hook_locate((const void *)(uintptr_t)address) : 0,
                        made_at};
}

void wait_begin(Wait *wait)
{
    wait->serial = ++backlog.serial;
    wait->since_ns = wait->since_ns ?: hook_now_ns();
    struct {
        WireWaitBegin record;
        uint64_t rest[WIRE_LOCK_NAME_SIZE / sizeof(uint64_t) + 1]; /* a name, and a first frame */
    } begin;
    begin.record = (WireWaitBegin){
        .header.type = WIRE_WAIT_BEGIN,
        .object = describe(wait->kind, wait->address, wait->made_at),
        .since_ns = wait->since_ns,
        .kind = wait->kind,
        .awaited_tid = wait->awaited_tid,
        .name_size = (uint32_t)lock_name_copy(wait->address, begin.rest),
    };
    size_t words = begin.record.name_size / sizeof *begin.rest;
    if (wait->is_in_made_at && begin.record.object.made_at != 0)
        begin.rest[words++] = begin.record.object.made_at;
    size_t size = sizeof begin.record + words * sizeof *begin.rest;
    wait->was_sent = send_backlog() &&
                     hook_send_with_stack(&begin.record.header, size, &begin.record.unwind_end);
}

void wait_end(Wait *wait, WaitOutcome outcome)
{
    int64_t now_ns = hook_now_ns();
    if (wait->serial != backlog.serial) {
        wait->since_ns = backlog.last_end_ns > wait->since_ns ? backlog.last_end_ns : now_ns;
        wait_begin(wait);
    }
    backlog.last_end_ns = now_ns;
    if (wait->was_sent) {
        backlog.end = (WireWaitEnd){.header.type = WIRE_WAIT_END,
                                    .until_ns = now_ns,
                                    .busy_ns = outcome.busy_ns,
                                    .ready_pipe = outcome.ready_pipe,
                                    .reaped_pid = outcome.reaped_pid,
                                    .gave_up = outcome.gave_up};
        backlog.end_is_unsent = true;
    } else {
        backlog.dropped.by_kind[wait->kind].count++;
        backlog.dropped.by_kind[wait->kind].wait_ns += now_ns - wait->since_ns - outcome.busy_ns;
        backlog.has_dropped = true;
    }
    send_backlog();
}

void wait_release(WaitKind kind, uint64_t address, bool with_stack)
{
    WireRelease record = {.header.type = WIRE_RELEASE, .address = address, .kind = kind};
    if (!send_backlog())
        return;
    if (with_stack)
        hook_send_with_stack(&record.header, sizeof record, &record.unwind_end);
    else
        hook_send(&record.header, sizeof record, NULL, 0);
}

void wait_region_ended(const void *region, int64_t since_ns, int threads)
{
    WireRegion record = {.header.type = WIRE_REGION,
                         .object =
                             describe(WAIT_OMP_BARRIER, (uintptr_t)region, hook_locate(region)),
                         .since_ns = since_ns,
                         .threads = threads};
    hook_send(&record.header, sizeof record, NULL, 0);
}
