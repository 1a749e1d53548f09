/* Opens a book for each process, and notes in it how the process ends. */
#include "agent/family.h"

#include <sys/resource.h>
#include <unistd.h>

#include "agent/heap/new.h"
#include "agent/heap/tracker.h"
#include "agent/hooks.h"

static int64_t resident_at_start;
static __typeof__(daemon) *next_daemon;

static int64_t most_resident_bytes(void)
{
    struct rusage usage = {0};
    arch_syscall(SYS_getrusage, RUSAGE_SELF, (long)&usage, 0, 0);
    return usage.ru_maxrss * 1024;
}

static void open_book(void)
{
    process.book = NULL;
    process.is_known = true;
    WireHeapOpened record = {
        .header.type = WIRE_HEAP_OPENED,
        .book = room_take_chunk(),
        .allocator_is_linked_in = real.is_linked_in,
        .allocator = hook_locate(real.malloc),
        .agent = hook_locate(&real),
    };
    if (record.book && hook_send(&record.header, sizeof record, NULL, 0))
        tracker_begin(room_at(record.book));
    else
        agent.channel.shared->heap.unrecorded_processes++;
}

/* Recording goes on: destructors that run after the agent's still free their blocks. */
static void note_exit(void)
{
    if (!process.book)
        return;
    /* The kernel's figure survives exec, so it is this program's only if it has risen. */
    int64_t resident = most_resident_bytes();
    process.book->peak_resident_bytes = resident > resident_at_start ? resident : 0;
    process.book->has_exited = true;
}

/* This must be the agent's last constructor: it needs the recording to be joined, and what the
 * others allocate is not the program's. FAMILY_JOINED comes too early, and a priority can only move
 * a constructor forwards. So the heap's files are linked last, and this one last of them. */
__attribute__((constructor)) static void begin(void)
{
    real_find_optional();
    operators_find();
    next_daemon = real_find("daemon");
    if (!hook_is_wanted(WIRE_HEAP))
        return;
    arch_syscall(SYS_madvise, (long)&process, sizeof process, MADV_WIPEONFORK, 0);
    resident_at_start = most_resident_bytes();
    at_quick_exit(note_exit);
    trails_begin();
    open_book();
}

static void begin_in_child(void)
{
    resident_at_start = 0;
    open_book();
}

static void note_exec(void)
{
    if (process.book)
        process.book->has_tried_exec = true;
}

static void note_failed_exec(void)
{
    if (process.book)
        process.book->has_tried_exec = false;
}

/* Or else the process would be taken for killed. */
AGENT_HOOK void _Exit(int status)
{
    _exit(status);
}

/* Likewise: the C library ends the parent without passing any hook. */
AGENT_HOOK int daemon(int keeps_folder, int keeps_streams)
{
    WireHeapBook *parents = process.book;
    note_exit();
    int outcome = next_daemon(keeps_folder, keeps_streams);
    if (parents && process.book == parents)
        parents->has_exited = false;
    return outcome;
}

AGENT_FAMILY(heap) = {
    WIRE_HEAP,
    {[FAMILY_FORKED] = begin_in_child,
     [FAMILY_THREAD_ENDS] = tracker_end_thread,
     [FAMILY_EXECS] = note_exec,
     [FAMILY_EXEC_FAILED] = note_failed_exec,
     [FAMILY_EXITS] = note_exit},
};
