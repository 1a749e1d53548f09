#include "record/account/tasks.h"

#include <signal.h>
#include <unistd.h>

#include "record/account/cpu_quota.h"
#include "record/account/io_ledger.h"
#include "record/account/wait_ledger.h"
#include "record/clock.h"
#include "record/procfs.h"
#include "record/regions/collector.h"

/* The more threads there are, the less often /proc is asked about each. */
#define LOOK_INTERVAL_PER_THREAD_NS (2 * NS_PER_MS)

enum {
    /* Up to this many, even sleeping threads have their rows brought up to date in every batch. */
    FEW_THREADS = 64,
    LAUNCHER_CPU_NS = 3000000, /* more than one takes to start and exec */
    MOST_LOOKS_PER_BATCH = 256,
    MOST_UNSAMPLED_PIECES = 1000,
};

static guint hash_id(gconstpointer key)
{
    const TaskId *id = key;
    return id->namespace ^ (guint)id->id;
}

static gboolean equal_ids(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(TaskId)) == 0;
}

static void process_free(void *data)
{
    Process *process = data;
    g_clear_pointer(&process->space, address_space_free);
    jit_process_unref(process->jit);
    g_free(process->first_affinity);
    g_free(process);
}

void thread_close_pacer(Thread *thread)
{
    if (thread->pacer >= 0)
        close(thread->pacer);
    thread->pacer = -1;
}

static void thread_free(void *data)
{
    Thread *thread = data;
    thread_close_pacer(thread);
    g_array_unref(thread->trail);
    g_clear_pointer(&thread->waits, thread_waits_free);
    g_free(thread);
}

void tasks_init(Tasks *tasks, Profile *profile)
{
    *tasks = (Tasks){
        .profile = profile,
        .processes = g_hash_table_new_full(hash_id, equal_ids, NULL, process_free),
        .threads = g_hash_table_new_full(hash_id, equal_ids, NULL, thread_free),
    };
}

void tasks_begin(Tasks *tasks, Analyses analyses, bool sees_switches)
{
    tasks->sees_switches = sees_switches;
    tasks->profile->run.thread_states = sees_switches;
    if (analyses.threading) {
        tasks->concurrency = concurrency_new(tasks->profile, !sees_switches);
        tasks->waits = wait_ledger_new(tasks);
    }
    if (analyses.io)
        tasks->io = io_ledger_new(tasks);
}

void tasks_deinit(Tasks *tasks)
{
    g_clear_pointer(&tasks->concurrency, concurrency_free);
    g_clear_pointer(&tasks->waits, wait_ledger_free);
    g_clear_pointer(&tasks->io, io_ledger_free);
    g_clear_pointer(&tasks->threads, g_hash_table_unref);
    g_clear_pointer(&tasks->processes, g_hash_table_unref);
}

Process *tasks_process(const Tasks *tasks, TaskId id)
{
    return g_hash_table_lookup(tasks->processes, &id);
}

Thread *tasks_thread(const Tasks *tasks, TaskId id)
{
    return g_hash_table_lookup(tasks->threads, &id);
}

static void put_process(Tasks *tasks, const Process *process)
{
    Batch *batch = tasks->profile->batch;
    StoreProcess row = process->row;
    row.name = g_string_chunk_insert_const(batch->text, process->name);
    g_array_append_val(batch->processes, row);
}

static void enter_lane(Tasks *tasks, Thread *thread, StoreState state, int64_t result_ns)
{
    if (tasks->sees_switches)
        lane_enter(&thread->lane, &tasks->crowd, state, result_ns, tasks->profile->batch->spans);
}

static void put_thread(Tasks *tasks, Thread *thread, int64_t result_ns)
{
    Batch *batch = tasks->profile->batch;
    StoreThread row = thread->row;
    row.name = g_string_chunk_insert_const(batch->text, thread->given_name ?: thread->name);
    life_describe(&thread->life, MAX(result_ns, row.start_ns), &row);
    lane_flush(&thread->lane, batch->spans);
    row.state = thread->lane.state;
    row.state_since_ns = thread->lane.since_ns;
    g_array_append_val(batch->threads, row);
    thread->has_changed = false;
}

static void copy_name(char to[TASK_NAME_SIZE], const char *name)
{
    size_t length = strnlen(name, TASK_NAME_SIZE - 1);
    memcpy(to, name, length);
    to[length] = '\0';
}

Process *tasks_start_process(Tasks *tasks, TaskId id, const Process *parent, const char *name,
                             int64_t time_ns)
{
    Process *process = g_new(Process, 1);
    *process = (Process){
        .id = id,
        .row = {.id = ++tasks->processes_started,
                .parent_id = parent ? parent->row.id : 0,
                .pid = id.id,
                .start_ns = profile_time(tasks->profile, time_ns),
                .end_ns = STORE_UNKNOWN},
        .jit = jit_process_new(tasks->profile->jit, id.namespace, id.id),
        .starts_paused = tasks->regions && regions_is_paused(tasks->regions, parent, time_ns),
    };
    copy_name(process->name, name);
    Process *previous = tasks_process(tasks, id);
    if (previous)
        tasks_end_process(tasks, previous, time_ns);
    g_hash_table_insert(tasks->processes, &process->id, process);
    if (tasks->regions && id.namespace == 0)
        regions_admit(tasks->regions, id.id);
    put_process(tasks, process);
    return process;
}

Thread *tasks_start_thread(Tasks *tasks, Process *process, pid_t tid, uint32_t creator_id,
                           const char *name, int64_t time_ns)
{
    int64_t start_ns = profile_time(tasks->profile, time_ns);
    Thread *thread = g_new(Thread, 1);
    *thread = (Thread){
        .id = {process->id.namespace, tid},
        .row = {.id = ++tasks->threads_started,
                .process_id = process->row.id,
                .tid = tid,
                .start_ns = start_ns,
                .end_ns = STORE_UNKNOWN,
                .creator_id = creator_id},
        .life = {.state = tasks->sees_switches ? LIFE_READY : LIFE_RUNNING,
                 .since_ns = start_ns,
                 .ready_ns = tasks->sees_switches ? 0 : STORE_UNKNOWN},
        .has_changed = true,
        .process = process,
        .sibling_link = {.data = thread},
        .trail = stack_trail_new(),
        .pacer = -1,
    };
    if (tasks->sees_switches)
        thread->lane = lane_new(thread->row.id, STORE_STATE_READY, start_ns);
    copy_name(thread->name, name);
    copy_name(thread->told_name, name);
    g_queue_push_tail_link(&process->threads, &thread->sibling_link);
    Thread *previous = tasks_thread(tasks, thread->id);
    if (previous)
        tasks_end_thread(tasks, previous, time_ns);
    g_hash_table_insert(tasks->threads, &thread->id, thread);
    tasks_update_load(tasks, thread, start_ns);
    return thread;
}

Thread *tasks_start_stand_in(Tasks *tasks, StandInProcess kind, const char *process_name,
                             const char *name)
{
    TaskId id = {.namespace = kind};
    Process *process =
        tasks_process(tasks, id) ?: tasks_start_process(tasks, id, NULL, process_name, 0);
    Thread *thread =
        tasks_start_thread(tasks, process, (pid_t)process->threads.length + 1, 0, name, 0);
    thread->row.tid = 0;
    thread->life = (Life){.state = LIFE_BLOCKED, .ready_ns = STORE_UNKNOWN};
    thread->lane = lane_new(thread->row.id, STORE_STATE_UNKNOWN, 0);
    return thread;
}

static void set_name(Tasks *tasks, Thread *thread, const char *name)
{
    if (strncmp(thread->name, name, TASK_NAME_SIZE - 1) == 0)
        return;
    copy_name(thread->name, name);
    thread->has_changed = true;
    if (thread->id.id == thread->process->id.id) {
        copy_name(thread->process->name, name);
        put_process(tasks, thread->process);
    }
}

void tasks_rename(Tasks *tasks, Thread *thread, const char *name)
{
    if (strncmp(thread->told_name, name, TASK_NAME_SIZE - 1) == 0)
        return;
    copy_name(thread->told_name, name);
    set_name(tasks, thread, name);
}

void tasks_take_ready_clock(Tasks *tasks, Thread *thread, int64_t clock_ns)
{
    if (tasks->profile->is_held)
        thread->life.ready_clock_ns = MAX(thread->life.ready_clock_ns, clock_ns);
    life_take_ready_clock(&thread->life, clock_ns);
}

static void look_at_thread(Tasks *tasks, Thread *thread)
{
    pid_t pid = thread->process->id.id, tid = thread->id.id;
    tasks_take_ready_clock(tasks, thread, procfs_scheduler_times(pid, tid).ready_ns);
    thread->has_changed = true;
    /* The first thread's name may already be that of the next program. */
    g_autofree char *name = tid == pid ? NULL : procfs_thread_name(pid, tid);
    if (name)
        set_name(tasks, thread, name);
}

/* Without the kernel's records, little is heard of a thread that is never sampled. */
static void look_at_threads(Tasks *tasks, int64_t now_ns)
{
    int64_t interval_ns = g_hash_table_size(tasks->threads) * LOOK_INTERVAL_PER_THREAD_NS;
    int left = MOST_LOOKS_PER_BATCH;
    GHashTableIter threads;
    g_hash_table_iter_init(&threads, tasks->threads);
    for (Thread *thread = NULL;
         left > 0 && g_hash_table_iter_next(&threads, NULL, (void **)&thread);) {
        if (thread->id.namespace != 0 || thread->look_due_ns > now_ns)
            continue;
        look_at_thread(tasks, thread);
        thread->look_due_ns = now_ns + interval_ns;
        left--;
    }
}

static Load load_of(const Tasks *tasks, const Thread *thread)
{
    if (thread->life.state == LIFE_BLOCKED ||
        (tasks->sees_switches ? thread_is_spinning(thread) : thread_is_waiting(thread)))
        return LOAD_NONE;
    return thread->life.state == LIFE_READY ? LOAD_READY : LOAD_WORKING;
}

void tasks_update_load(Tasks *tasks, Thread *thread, int64_t result_ns)
{
    if (!tasks->concurrency)
        return;
    Load load = load_of(tasks, thread);
    concurrency_change(tasks->concurrency, thread->load, load, result_ns);
    thread->load = load;
}

void tasks_set_state(Tasks *tasks, Thread *thread, LifeState state, int64_t time_ns)
{
    int64_t result_ns = profile_time(tasks->profile, time_ns);
    if (tasks->waits && thread->life.state == LIFE_BLOCKED)
        wait_ledger_add_block(tasks->waits, thread, thread->life.since_ns, result_ns);
    if (tasks->waits && state == LIFE_BLOCKED)
        tasks_place(tasks, thread, time_ns);
    life_enter(&thread->life, state, result_ns);
    enter_lane(tasks, thread, (StoreState)state, thread->life.since_ns);
    tasks_update_load(tasks, thread, result_ns);
    thread->has_changed = true;
}

/* Only threads that do some work count, and so not a launcher such as taskset. */
static void note_usable_cpus(Tasks *tasks, Thread *thread)
{
    Process *process = thread->process;
    bool is_visible = process->id.namespace == 0;
    cpu_set_t affinity;
    if (process->first_affinity)
        affinity = *process->first_affinity;
    else if (!is_visible || sched_getaffinity(thread->id.id, sizeof affinity, &affinity) != 0)
        return;
    if (!process->quota_is_known) {
        bool is_there = is_visible && kill(process->id.id, 0) == 0;
        process->quota_millicpus = cpu_quota_millicpus(is_there ? process->id.id : getpid());
    }
    process->quota_is_known = true;
    concurrency_allow(tasks->concurrency, &affinity, process->quota_millicpus);
}

static StoreBin bin_of(const Tasks *tasks, const Thread *thread)
{
    if (!tasks->concurrency)
        return STORE_BIN_NONE;
    /* The thread has been running, though it may have stopped just now. */
    StoreBin bin = concurrency_bin(tasks->concurrency);
    return thread_is_spinning(thread) ? STORE_BIN_SPIN : MAX(bin, STORE_BIN_POOR);
}

static bool is_paused_by_program(const Tasks *tasks, const Thread *thread, int64_t time_ns)
{
    return tasks->regions && regions_is_paused(tasks->regions, thread->process, time_ns);
}

bool tasks_cover(const Tasks *tasks, const Thread *thread, int64_t time_ns)
{
    return profile_covers(tasks->profile, time_ns) && !is_paused_by_program(tasks, thread, time_ns);
}

void tasks_place(Tasks *tasks, Thread *thread, int64_t time_ns)
{
    if (tasks->regions)
        regions_place(tasks->regions, thread, time_ns);
}

static bool falls_in_pause(const Tasks *tasks, Thread *thread, int64_t time_ns, int64_t cpu_ns)
{
    bool is_own = is_paused_by_program(tasks, thread, time_ns);
    bool is_paused = is_own || profile_is_paused(tasks->profile, time_ns);
    tasks->profile->paused_cpu_ns += is_own ? cpu_ns : 0;
    thread->life.paused_cpu_ns += is_paused ? cpu_ns : 0;
    return is_paused;
}

/* A trap takes thousands of times as long as the instruction at which it stops. */
static bool is_in_trap(const Thread *thread, const Sample *sample)
{
    return thread->trapped_at && sample->unwound.count > 0 &&
           sample->frames[0] == thread->trapped_at &&
           sample->time_ns - thread->trapped_ns < NS_PER_MS / 4;
}

void tasks_add_sample(Tasks *tasks, Thread *thread, Sample *sample)
{
    if (falls_in_pause(tasks, thread, sample->time_ns, sample->cpu_ns))
        return;
    if (tasks->concurrency && thread->life.cpu_ns >= LAUNCHER_CPU_NS && !thread->was_sampled) {
        thread->was_sampled = true;
        note_usable_cpus(tasks, thread);
    }
    sample->thread_id = thread->row.id;
    sample->trail = thread->trail;
    sample->bin = bin_of(tasks, thread);
    sample->is_in_trap = is_in_trap(thread, sample);
    tasks_place(tasks, thread, sample->time_ns);
    thread->life.cpu_ns += profile_add_sample(tasks->profile, sample);
    thread->has_changed = true;
}

static void add_unsampled(Tasks *tasks, Thread *thread, int64_t time_ns, int64_t cpu_ns)
{
    if (cpu_ns <= 0 || falls_in_pause(tasks, thread, time_ns, cpu_ns))
        return;
    tasks_place(tasks, thread, time_ns);
    thread->life.cpu_ns +=
        profile_add_unsampled(tasks->profile, (StoreSample){time_ns, cpu_ns, thread->row.id,
                                                            .bin = bin_of(tasks, thread)});
    thread->has_changed = true;
}

/* A long stretch in the kernel may have begun in another region, or in a pause. */
void tasks_add_unsampled(Tasks *tasks, Thread *thread, int64_t time_ns, int64_t cpu_ns)
{
    int64_t piece_ns = MAX(cpu_ns / MOST_UNSAMPLED_PIECES, NS_PER_MS);
    if (cpu_ns > piece_ns && tasks->regions && regions_know_thread(tasks->regions, thread, time_ns))
        for (; cpu_ns > piece_ns; cpu_ns -= piece_ns)
            add_unsampled(tasks, thread, time_ns - cpu_ns, piece_ns);
    add_unsampled(tasks, thread, time_ns, cpu_ns);
}

void tasks_settle(Tasks *tasks, int64_t now_ns, bool last)
{
    int64_t result_ns = profile_time(tasks->profile, now_ns);
    bool put_all = last || g_hash_table_size(tasks->threads) <= FEW_THREADS;
    if (!tasks->sees_switches)
        look_at_threads(tasks, now_ns);
    GHashTableIter threads;
    g_hash_table_iter_init(&threads, tasks->threads);
    for (Thread *thread = NULL; g_hash_table_iter_next(&threads, NULL, (void **)&thread);) {
        if (last && tasks->waits) {
            tasks_set_state(tasks, thread, thread->life.state, now_ns);
            wait_ledger_close_thread(tasks->waits, thread, now_ns);
        }
        if (last)
            enter_lane(tasks, thread, STORE_STATE_UNKNOWN, result_ns);
        if (put_all || thread->has_changed)
            put_thread(tasks, thread, result_ns);
    }
    lane_crowd_end_batch(&tasks->crowd);
    if (tasks->concurrency)
        concurrency_settle(tasks->concurrency, result_ns);
    if (tasks->waits)
        wait_ledger_settle(tasks->waits, now_ns);
    if (tasks->io)
        io_ledger_settle(tasks->io, now_ns);
    jit_settle(tasks->profile->jit, last);
}

void tasks_end_thread(Tasks *tasks, Thread *thread, int64_t time_ns)
{
    Process *process = thread->process;
    int64_t end_ns = profile_time(tasks->profile, time_ns);
    tasks_add_unsampled(tasks, thread, time_ns, meter_take_rest(&thread->meter));
    if (tasks->regions)
        regions_end_thread(tasks->regions, thread, time_ns);
    if (tasks->waits) {
        wait_ledger_close_thread(tasks->waits, thread, time_ns);
        wait_ledger_note_exit(tasks->waits, thread, process->threads.length == 1, time_ns);
    }
    if (tasks->concurrency)
        concurrency_change(tasks->concurrency, thread->load, LOAD_NONE, end_ns);
    thread->row.end_ns = MAX(end_ns, thread->row.start_ns);
    enter_lane(tasks, thread, STORE_STATE_UNKNOWN, end_ns);
    put_thread(tasks, thread, end_ns);
    g_queue_unlink(&process->threads, &thread->sibling_link);
    g_hash_table_remove(tasks->threads, &thread->id);
    if (process->threads.length > 0)
        return;
    jit_process_end(process->jit, time_ns);
    process->row.end_ns = MAX(end_ns, process->row.start_ns);
    put_process(tasks, process);
    if (tasks->regions && process->id.namespace == 0)
        regions_dismiss(tasks->regions, process->id.id);
    g_hash_table_remove(tasks->processes, &process->id);
}

void tasks_end_process(Tasks *tasks, Process *process, int64_t time_ns)
{
    for (guint left = process->threads.length; left > 0; left--)
        tasks_end_thread(tasks, g_queue_peek_head(&process->threads), time_ns);
}
