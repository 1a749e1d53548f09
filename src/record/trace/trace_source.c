#include "record/trace/trace_source.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "record/clock.h"
#include "record/error.h"
#include "record/procfs.h"
#include "record/trace/trace_frames.h"
#include "record/trace/trace_io.h"
#include "record/trace/trace_snapshot.h"
#include "record/trace/tracefs.h"
#include "symbols/go_file.h"
#include "symbols/sections.h"
#include "wire/preload.h"

enum {
    STACK_BYTES = 16 << 10,
    MOST_FIELDS = 2,
    DEAD_THREADS_KEPT = 1024,
};

typedef struct {
    uint32_t thread_id; /* since tids are reused */
    bool is_in_call;
    bool has_blocked;
    bool is_suspended;
    uint64_t losses_seen;
    SystemCall call;
    uint32_t stack_id; /* once it has blocked */
    int64_t busy_ns;   /* on a CPU, within the call */
} TracedThread;

struct TraceSource {
    KernelSource *kernel;
    KernelRecords *records;
    Tasks *tasks;
    TraceDescriptors *descriptors;
    TraceIo *io; /* NULL without -a io */
    TraceFrames *frames;
    GHashTable *threads; /* TracedThread, by tid */
    int trial_event;
};

typedef struct {
    Thread *thread;
    int64_t time_ns;
    Cursor fields[MOST_FIELDS];
    Cursor stack; /* registers and the copy */
} Hit;

typedef struct {
    const char *event;
    const char *fields[MOST_FIELDS];
    bool takes_stack;
    char *(*make_filter)(void);
    void (*take)(TraceSource *source, Hit *hit);
} Tracepoint;

typedef struct {
    Probe probe;
    TraceSource *source;
    const Tracepoint *tracepoint;
    int64_t offsets[MOST_FIELDS];
} TraceProbe;

static gboolean is_dead(void *tid, void *traced, void *tasks)
{
    (void)traced;
    return !tasks_thread(tasks, (TaskId){.id = GPOINTER_TO_INT(tid)});
}

static TracedThread *traced_thread(TraceSource *source, const Thread *thread)
{
    TracedThread *traced = g_hash_table_lookup(source->threads, GINT_TO_POINTER(thread->id.id));
    if (traced && traced->thread_id == thread->row.id)
        return traced;
    if (g_hash_table_size(source->threads) >
        2 * g_hash_table_size(source->tasks->threads) + DEAD_THREADS_KEPT)
        g_hash_table_foreach_remove(source->threads, is_dead, source->tasks);
    traced = g_new(TracedThread, 1);
    *traced = (TracedThread){.thread_id = thread->row.id};
    g_hash_table_insert(source->threads, GINT_TO_POINTER(thread->id.id), traced);
    return traced;
}

/* When the thread last began or ceased to run. */
static int64_t last_switch_ns(const TraceSource *source, const Thread *thread)
{
    return profile_clock_time(source->tasks->profile, thread->life.since_ns);
}

static void leave_call(TraceSource *source, Thread *thread, const WaitFinish *finish)
{
    TracedThread *traced = traced_thread(source, thread);
    if (traced->has_blocked && source->tasks->waits)
        wait_ledger_end(source->tasks->waits, thread, finish);
    traced->is_in_call = traced->has_blocked = traced->is_suspended = false;
}

/* For a call that a signal broke off, or whose return was lost. */
static void abandon_call(TraceSource *source, Thread *thread)
{
    leave_call(source, thread,
               &(WaitFinish){.until_ns = last_switch_ns(source, thread), .gave_up = true});
}

/* Of the frames that were just unwound. */
static uint32_t callers_stack(TraceSource *source, Thread *thread, UnwindResult unwound,
                              WaitKind *named_kind)
{
    CodeLocation *frames = source->records->frames;
    LibraryCall call = trace_frames_read(source->frames, frames, unwound.count);
    jit_process_locate(thread->process->jit, frames, unwound.count,
                       source->records->time_ns ?: JIT_NOW);
    *named_kind = call.kind;
    unwound.count -= call.library_frames;
    return profile_stack(source->tasks->profile, frames + call.library_frames, unwound,
                         thread->trail);
}

/* `is_current` if the thread is known to be waiting still. */
static void begin_wait(TraceSource *source, Thread *thread, UnwindResult unwound, bool is_current)
{
    TracedThread *traced = traced_thread(source, thread);
    WaitStart start = trace_calls_wait(source->tasks, source->descriptors, thread, &traced->call);
    WaitKind named = WAIT_OTHER;
    start.stack_id = callers_stack(source, thread, unwound, &named);
    bool is_futex = start.kind == WAIT_FUTEX || start.kind == WAIT_FUTEX_LOCK;
    if (named == WAIT_PARKED || (is_futex && named != WAIT_OTHER))
        start.kind = named;
    if (start.kind == WAIT_MUTEX || start.kind == WAIT_FUTEX_LOCK) {
        const Thread *owner = trace_calls_mutex_owner(source->tasks, thread, start.object.address);
        if (owner && (owner != thread || is_current))
            start.awaited = owner->id;
    }
    if (source->tasks->waits)
        wait_ledger_begin(source->tasks->waits, thread, &start);
    traced->stack_id = start.stack_id;
    traced->has_blocked = true;
}

static void take_entry(TraceSource *source, Hit *hit)
{
    SystemCall call = {.number = cursor_signed(&hit->fields[0], 8), .entered_ns = hit->time_ns};
    cursor_copy(&hit->fields[1], call.arguments, sizeof call.arguments);
    TracedThread *traced = traced_thread(source, hit->thread);
    if (traced->is_suspended && traced->has_blocked && call.number == SYS_restart_syscall) {
        traced->is_suspended = false;
        return;
    }
    abandon_call(source, hit->thread);
    traced->call = call;
    traced->busy_ns = 0;
    traced->losses_seen = source->records->lost_records;
    traced->is_in_call = trace_calls_may_block(call.number);
    trace_calls_enter(source->tasks, source->descriptors, hit->thread, &call);
}

/* After a loss, the thread may be in another call than the one that it was last seen to enter. */
static bool has_lost_track(const TraceSource *source, const TracedThread *traced)
{
    return traced->losses_seen != source->records->lost_records;
}

/* The thread is about to leave the CPU or the call. Copying data is work, and no part of a wait. */
static void add_busy_time(const TraceSource *source, TracedThread *traced, const Hit *hit)
{
    if (traced->call.number != SYS_futex)
        traced->busy_ns += MAX(
            hit->time_ns - MAX(last_switch_ns(source, hit->thread), traced->call.entered_ns), 0);
}

static void count_io(TraceSource *source, const TracedThread *traced, const Hit *hit,
                     int64_t result)
{
    CallOutcome outcome = {.result = result, .time_ns = hit->time_ns};
    if (traced->has_blocked) {
        outcome.stack_id = traced->stack_id;
        outcome.wait_ns = hit->time_ns - traced->call.entered_ns - traced->busy_ns;
    }
    trace_io_add(source->io, hit->thread, &traced->call, outcome);
}

static void take_return(TraceSource *source, Hit *hit)
{
    TracedThread *traced = traced_thread(source, hit->thread);
    int64_t result = cursor_signed(&hit->fields[1], 8);
    int64_t number = cursor_signed(&hit->fields[0], 8);
    if (!traced->is_in_call || (number != traced->call.number && number != SYS_restart_syscall)) {
        abandon_call(source, hit->thread);
        return;
    }
    add_busy_time(source, traced, hit);
    if (source->io)
        count_io(source, traced, hit, result);
    /* The wait stays open, so that one which only a fatal signal ends goes down as unfinished. */
    if (trace_calls_is_suspended(result)) {
        traced->is_suspended = true;
        return;
    }
    WaitFinish finish = trace_calls_finish(&traced->call, result, hit->time_ns);
    finish.busy_ns = traced->busy_ns;
    leave_call(source, hit->thread, &finish);
}

static void take_handled_signal(TraceSource *source, Hit *hit)
{
    abandon_call(source, hit->thread);
}

static void take_block(TraceSource *source, Hit *hit)
{
    TracedThread *traced = traced_thread(source, hit->thread);
    add_busy_time(source, traced, hit);
    if (!traced->is_in_call || traced->has_blocked || has_lost_track(source, traced))
        return;
    begin_wait(source, hit->thread,
               kernel_records_unwind(source->records, hit->thread->process, hit->stack), false);
}

static void take_wake(TraceSource *source, Hit *hit)
{
    uint64_t address = cursor_unsigned(&hit->fields[0], 8);
    UnwindResult unwound = kernel_records_unwind(source->records, hit->thread->process, hit->stack);
    WaitKind named = WAIT_OTHER;
    uint32_t stack_id = callers_stack(source, hit->thread, unwound, &named);
    wait_ledger_release(source->tasks->waits, hit->thread,
                        named == WAIT_PARKED ? WAIT_PARKED : WAIT_FUTEX_LOCK, address, stack_id,
                        hit->time_ns);
}

/* Interruptibly or not; a thread that is preempted, stopped or dying has other bits. */
static char *sleeping_filter(void)
{
    return g_strdup("prev_state & 3");
}

static char *handler_filter(void)
{
    return g_strdup("sa_handler > 1");
}

static const Tracepoint tracepoints[] = {
    {"raw_syscalls/sys_enter", {"id", "args"}, false, trace_calls_entry_filter, take_entry},
    {"raw_syscalls/sys_exit", {"id", "ret"}, false, trace_calls_return_filter, take_return},
    {"signal/signal_deliver", {NULL}, false, handler_filter, take_handled_signal},
    {"sched/sched_switch", {NULL}, true, sleeping_filter, take_block},
    {"syscalls/sys_enter_futex", {"uaddr"}, true, trace_calls_wake_filter, take_wake},
};

/* The kernel's filters would let through other calls than those that are meant. */
static bool refuses(TraceSource *source, const Process *process)
{
    if (!process->space || !address_space_is_32_bit(process->space))
        return false;
    profile_warn(source->tasks->profile, "traced-32-bit",
                 "Waits and I/O calls were not recorded in %s, nor in any other 32-bit program: "
                 "tracepoints number its system calls differently. Hooks can show them, in a "
                 "dynamically linked build that dwell run starts.",
                 process->name);
    return true;
}

static void take(Probe *probe, KernelRecords *records, Thread *thread, const PerfRecord *record,
                 Cursor body)
{
    (void)records;
    const TraceProbe *self = (const TraceProbe *)probe;
    if (refuses(self->source, thread->process))
        return;
    Hit hit = {.thread = thread, .time_ns = (int64_t)record->stamp.time_ns};
    if (probe->description.sample_type & PERF_SAMPLE_RAW) {
        Span raw = cursor_split(&body, cursor_unsigned(&body, 4)).rest;
        for (int i = 0; i < MOST_FIELDS; i++)
            hit.fields[i] = cursor_from(raw, (uint64_t)self->offsets[i]);
    }
    hit.stack = body;
    self->tracepoint->take(self->source, &hit);
}

static void free_probe(Probe *probe)
{
    g_free((char *)probe->filter);
    g_free(probe);
}

static bool describe_probe(TraceProbe *self, int tracefs, const Tracepoint *tracepoint)
{
    int64_t id = tracefs_event_id(tracefs, tracepoint->event);
    struct perf_event_attr description = perf_event_describe(PERF_COUNT_SW_DUMMY);
    description.type = PERF_TYPE_TRACEPOINT;
    description.config = (uint64_t)id;
    description.exclude_kernel = 0;
    description.sample_period = 1;
    description.sample_type = (tracepoint->fields[0] ? PERF_SAMPLE_RAW : 0) |
                              (tracepoint->takes_stack ? PERF_SAMPLE_STACK_USER : 0);
    description.sample_stack_user = tracepoint->takes_stack ? STACK_BYTES : 0;
    *self = (TraceProbe){{description, NULL, take, free_probe}, .tracepoint = tracepoint};
    for (int i = 0; i < MOST_FIELDS && tracepoint->fields[i]; i++) {
        self->offsets[i] = tracefs_field_offset(tracefs, tracepoint->event, tracepoint->fields[i]);
        if (self->offsets[i] < 0)
            return false;
    }
    return id >= 0;
}

/* Leaves it open in `*fd`: the kernel takes tens of milliseconds to retire a tracepoint. */
static bool may_open(const TraceProbe *self, int *fd)
{
    *fd = perf_event_open(&self->probe.description, 0, -1);
    return *fd >= 0;
}

static bool describe_probes(TraceProbe probes[G_N_ELEMENTS(tracepoints)], int *trial,
                            GError **error)
{
    int tracefs = tracefs_open();
    size_t found = 0;
    while (tracefs >= 0 && found < G_N_ELEMENTS(tracepoints) &&
           describe_probe(&probes[found], tracefs, &tracepoints[found]))
        found++;
    if (tracefs >= 0)
        close(tracefs);
    if (found == G_N_ELEMENTS(tracepoints) && may_open(&probes[0], trial))
        return true;
    if (geteuid() != 0)
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "The kernel's tracepoints can show them: run Dwell with sudo.");
    else if (tracefs >= 0 && found < G_N_ELEMENTS(tracepoints))
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "Tracepoints could show them, but this kernel lacks %s.",
                    tracepoints[found].event);
    else
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "The kernel's tracepoints could show them, but are denied even to root here. "
                    "In a container, add the capability SYS_ADMIN.");
    return false;
}

TraceSource *trace_source_new(KernelSource *kernel, GError **error)
{
    TraceProbe probes[G_N_ELEMENTS(tracepoints)];
    int trial = -1;
    if (!describe_probes(probes, &trial, error))
        return NULL;
    KernelRecords *records = kernel_source_records(kernel);
    TraceSource *source = g_new(TraceSource, 1);
    *source = (TraceSource){
        .kernel = kernel,
        .records = records,
        .tasks = records->tasks,
        .descriptors = trace_descriptors_new(),
        .frames = trace_frames_new(records->tasks->profile->modules),
        .threads = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .trial_event = trial,
    };
    if (source->tasks->io)
        source->io = trace_io_new(source->tasks, source->descriptors);
    for (size_t i = 0; i < G_N_ELEMENTS(probes); i++) {
        if (tracepoints[i].take == take_wake && !source->tasks->waits)
            continue;
        probes[i].source = source;
        probes[i].probe.filter = tracepoints[i].make_filter();
        kernel_source_add_probe(kernel, g_memdup2(&probes[i], sizeof probes[i]));
    }
    return source;
}

void trace_source_free(TraceSource *source)
{
    close(source->trial_event);
    g_hash_table_unref(source->threads);
    trace_frames_free(source->frames);
    g_clear_pointer(&source->io, trace_io_free);
    trace_descriptors_free(source->descriptors);
    g_free(source);
}

static void adopt(TraceSource *source, ThreadSnapshot *snapshot, pid_t tid)
{
    int64_t before_ns = clock_now_ns();
    if (!trace_snapshot_take(snapshot, tid))
        return;
    /* The snapshot holds only if the records show that the thread slept through it. */
    kernel_source_collect(source->kernel, clock_now_ns());
    kernel_source_deliver(source->kernel, INT64_MAX);
    Thread *thread = tasks_thread(source->tasks, (TaskId){.id = tid});
    if (!thread || refuses(source, thread->process) || thread->life.state != LIFE_BLOCKED ||
        thread->life.since_ns > profile_time(source->tasks->profile, before_ns))
        return;
    TracedThread *traced = traced_thread(source, thread);
    if (traced->has_blocked)
        return;
    traced->call = snapshot->call;
    traced->call.entered_ns = last_switch_ns(source, thread);
    traced->is_in_call = trace_calls_may_block(traced->call.number);
    if (traced->is_in_call)
        begin_wait(source, thread,
                   trace_snapshot_unwind(snapshot, source->records, thread->process), true);
}

void trace_source_adopt_blocked(TraceSource *source, pid_t pid)
{
    g_autofree ThreadSnapshot *snapshot = g_new(ThreadSnapshot, 1);
    g_autoptr(GArray) tids = procfs_threads(pid);
    for (guint i = 0; i < tids->len; i++)
        adopt(source, snapshot, g_array_index(tids, pid_t, i));
}

void trace_source_settle(TraceSource *source, int64_t now_ns, bool last)
{
    Profile *profile = source->tasks->profile;
    if (source->io) {
        trace_io_flush(source->io, last ? INT64_MAX : now_ns);
        profile_warn(profile, "traced-io",
                     "I/O was seen through tracepoints, so only calls that blocked have a stack, "
                     "and files that were open for under a few milliseconds have no name.");
    }
    if (source->records->lost_records > 0)
        profile_warn(profile, "traced-losses",
                     "System calls came faster than they could be recorded, so some waits and I/O "
                     "are missing or have no stack.");
}

bool trace_source_is_needed_for(const char *command)
{
    char buffer[PATH_MAX];
    g_autoptr(ElfImage) image = elf_image_open_path(preload_search_path(command, buffer), NULL);
    return image && go_file_is_go(image);
}
