#include "record/agent_records.h"

#include <sys/stat.h>

#include "record/clock.h"

/* How long a record may take from its time stamp to the ring, before the stamp is disbelieved. */
#define STAMP_TOLERANCE_NS NS_PER_SECOND

/* The kernel's tick at CONFIG_HZ=100, the slowest. */
#define LONGEST_TICK_NS (10 * NS_PER_MS)

/* Ten years: a larger reading of a CPU clock was scribbled, and would overflow the totals. */
#define CPU_CLOCK_LIMIT_NS (NS_PER_SECOND * 3600 * 24 * 3650)

void agent_records_init(AgentRecords *records, Tasks *tasks, const WireShared *shared,
                        int64_t period_ns)
{
    struct stat namespace = {0};
    stat("/proc/self/ns/pid", &namespace);
    *records = (AgentRecords){
        .tasks = tasks,
        .shared = shared,
        .period_ns = period_ns,
        .own_namespace = (uint32_t) namespace.st_ino,
        .now_ns = clock_now_ns(),
        .modules = g_hash_table_new(NULL, NULL),
        .new_threads = g_array_new(false, false, sizeof(TaskId)),
    };
}

void agent_records_deinit(AgentRecords *records)
{
    g_hash_table_unref(records->modules);
    g_array_unref(records->new_threads);
}

static TaskId task_id(const AgentRecords *records, const WireHeader *header, pid_t id)
{
    /* An agent without /proc does not know its namespace, so its ids must not be taken for ours. */
    uint32_t namespace = header->pid_namespace ?: UINT32_MAX;
    return (TaskId){namespace == records->own_namespace ? 0 : namespace, id};
}

/* The CPU time that the thread has used since its last record. */
static int64_t advance_clock(Thread *thread, const WireHeader *header)
{
    int64_t used_ns = MAX(header->thread_cpu_ns - thread->clock_ns, 0);
    thread->clock_ns += used_ns;
    thread->process->counted_ns += used_ns;
    return used_ns;
}

static void add_unsampled(AgentRecords *records, Thread *thread, const WireHeader *header,
                          int64_t cpu_ns)
{
    profile_add_unsampled(records->tasks->profile, thread->row.id, header->time_ns, cpu_ns);
}

/* Starts the thread, and its process, if the record that told of them was lost. */
static Thread *thread_of(AgentRecords *records, const WireHeader *header)
{
    TaskId pid = task_id(records, header, header->pid);
    Thread *thread = tasks_thread(records->tasks, task_id(records, header, header->tid));
    Process *process = tasks_process(records->tasks, pid);
    if (thread && thread->process == process && header->type != WIRE_THREAD_START) {
        tasks_rename(records->tasks, thread, header->thread_name);
        return thread;
    }
    if (!process)
        process =
            tasks_start_process(records->tasks, pid, NULL, header->thread_name, header->time_ns);
    thread = tasks_start_thread(records->tasks, process, header->tid, header->thread_name,
                                header->time_ns);
    g_array_append_val(records->new_threads, thread->id);
    if (header->type != WIRE_STARTED && header->type != WIRE_FORKED)
        add_unsampled(records, thread, header, advance_clock(thread, header));
    return thread;
}

/* The process's clock also has the threads that no agent saw, and what exec cut short. */
static void catch_up_with_process(AgentRecords *records, Thread *thread, const WireProcess *record)
{
    Process *process = thread->process;
    int64_t behind_ns = CLAMP(record->process_cpu_ns, 0, CPU_CLOCK_LIMIT_NS) - process->counted_ns;
    process->channel_address = record->channel_address;
    thread->clock_ns = record->thread.header.thread_cpu_ns;
    process->counted_ns += MAX(behind_ns, 0);
    add_unsampled(records, thread, &record->thread.header, behind_ns);
}

static void take_process_start(AgentRecords *records, const WireProcess *record)
{
    const WireHeader *header = &record->thread.header;
    TaskId pid = task_id(records, header, header->pid);
    const Process *before = tasks_process(records->tasks, pid);
    bool is_exec = header->type == WIRE_STARTED && before && !before->is_exiting &&
                   record->process_cpu_ns >= before->counted_ns;
    int64_t counted_ns = is_exec ? before->counted_ns : 0;
    const Process *parent =
        is_exec
            ? before
            : tasks_process(records->tasks, task_id(records, header, (pid_t)record->parent_pid));
    tasks_start_process(records->tasks, pid, parent, header->thread_name, header->time_ns)
        ->counted_ns = counted_ns;
    catch_up_with_process(records, thread_of(records, header), record);
}

/* Destructors that run after the agent's may yet be sampled, so the process is not ended here. */
static void take_process_exit(AgentRecords *records, const WireProcess *record)
{
    Thread *thread = thread_of(records, &record->thread.header);
    catch_up_with_process(records, thread, record);
    thread->process->is_exiting = true;
    thread->process->last_seen_ns = record->thread.header.time_ns;
}

static void take_thread_end(AgentRecords *records, const WireHeader *header)
{
    Thread *thread = thread_of(records, header);
    add_unsampled(records, thread, header, advance_clock(thread, header));
    /* The last thread may go on to run the exit handlers. */
    if (thread->process->threads.length > 1)
        tasks_end_thread(records->tasks, thread, header->time_ns);
}

static void take_pause(AgentRecords *records, const WireHeader *header)
{
    Thread *thread = thread_of(records, header);
    add_unsampled(records, thread, header, advance_clock(thread, header));
    thread_close_pacer(thread);
    thread->refuses_pacer = true;
    profile_warn(records->tasks->profile, "agent-signal",
                 "The program blocked SIGURG, which the agent samples with, and then received one. "
                 "From there on, thread %d was sampled less often or not at all. "
                 "Use --sampler kernel.",
                 thread->id.id);
}

static CodeLocation translate(const AgentRecords *records, CodeLocation location)
{
    uint32_t slot = location_module(location) - 1;
    if (location_module(location) == 0)
        return location;
    uint64_t identity = slot < WIRE_MODULE_SLOTS ? records->shared->modules[slot] : 0;
    const Module *module = g_hash_table_lookup(records->modules, GSIZE_TO_POINTER(identity));
    return module ? location_make(module->id, location_address(location)) : 0;
}

/* A pacer is silent while the thread is in the kernel, so periods may have passed unseen. A timer
 * fires on the way back from there, and rightly charges the whole interval to the caller. */
static int64_t unseen_part(const AgentRecords *records, Thread *thread, int64_t used_ns,
                           int64_t paced_ticks)
{
    bool was_paced = thread->is_paced;
    thread->is_paced |= paced_ticks > 0;
    int64_t periods = (used_ns + records->period_ns / 2) / records->period_ns;
    /* Before its first signal, the thread ran on towards a tick of its timer. */
    int64_t seen = paced_ticks + (was_paced ? 0 : LONGEST_TICK_NS / records->period_ns);
    return paced_ticks > 0 && periods > seen ? used_ns / periods * (periods - seen) : 0;
}

static void take_sample(AgentRecords *records, WireSample *record, size_t size)
{
    const WireHeader *header = &record->header;
    Thread *thread = thread_of(records, header);
    thread->process->last_seen_ns = header->time_ns;
    int64_t used_ns = advance_clock(thread, header);
    int64_t unseen_ns = unseen_part(records, thread, used_ns, record->paced_ticks);
    add_unsampled(records, thread, header, unseen_ns);

    CodeLocation *frames = (CodeLocation *)(record + 1);
    size_t count = MIN((size - sizeof *record) / sizeof *frames, UNWIND_FRAME_LIMIT);
    for (size_t i = 0; i < count; i++)
        frames[i] = translate(records, frames[i]);
    profile_add_sample(records->tasks->profile, &(Sample){.thread_id = thread->row.id,
                                                          .trail = thread->trail,
                                                          .time_ns = header->time_ns,
                                                          .cpu_ns = used_ns - unseen_ns,
                                                          .frames = frames,
                                                          .unwound = {count, record->unwind_end}});
}

static void take_module(AgentRecords *records, const WireModule *record)
{
    TaskId pid = task_id(records, &record->header, record->header.pid);
    size_t size = MIN(record->build_id_size, sizeof record->build_id);
    g_autofree char *build_id = size > 0 ? build_id_to_hex(record->build_id, size) : NULL;
    MappedFile file = {pid.namespace == 0 ? pid.id : 0, record->address, (const char *)(record + 1),
                       build_id, 0};
    g_hash_table_insert(records->modules, GSIZE_TO_POINTER(record->identity),
                        (void *)modules_open(records->tasks->profile->modules, &file));
}

void agent_records_note_obstacle(AgentRecords *records, PreloadObstacle obstacle, const char *path)
{
    static const struct {
        const char *topic, *cause, *way_out;
    } texts[PRELOAD_OBSTACLE_COUNT] = {
        [PRELOAD_STATIC] = {"agent-static", "a static program", "--sampler kernel"},
        [PRELOAD_PRIVILEGED] = {"agent-setuid", "a setuid or otherwise privileged program",
                                "--sampler kernel, with sudo"},
        [PRELOAD_OTHER_MACHINE] = {"agent-machine", "a 32-bit program, or another processor's",
                                   "--sampler kernel"},
        [PRELOAD_OTHER_LIBC] = {"agent-libc", "a program with a C library of its own",
                                "--sampler kernel"},
        [PRELOAD_UNREADABLE] = {"agent-unreadable", "a program that Dwell may not read",
                                "--sampler kernel, with sudo"},
        [PRELOAD_OUT_OF_REACH] = {"agent-reach", "another user's process, or a container's",
                                  "--sampler kernel"},
    };
    if (obstacle == PRELOAD_POSSIBLE || obstacle >= PRELOAD_OBSTACLE_COUNT)
        return;
    uint64_t others = records->unsampled_programs[obstacle]++;
    g_autofree char *more =
        others > 0 ? g_strdup_printf(" (and %" G_GUINT64_FORMAT " like it)", others) : NULL;
    profile_warn(records->tasks->profile, texts[obstacle].topic,
                 "%s%s was not sampled: the agent cannot be loaded into %s. Use %s.", path,
                 more ?: "", texts[obstacle].cause, texts[obstacle].way_out);
}

void agent_records_take(void *context, WireHeader *record, size_t size)
{
    AgentRecords *records = context;
    if (record->thread_cpu_ns < 0 || record->thread_cpu_ns > CPU_CLOCK_LIMIT_NS || record->pid <= 0)
        return;
    /* The program may be in a time namespace of its own. */
    if (record->time_ns < records->before_ns - STAMP_TOLERANCE_NS ||
        record->time_ns > records->now_ns + STAMP_TOLERANCE_NS)
        record->time_ns = records->now_ns;
    record->tid = record->tid > 0 ? record->tid : record->pid;

    void *body = record;
    WireType type = record->type;
    if (type == WIRE_SAMPLE && size >= sizeof(WireSample))
        take_sample(records, body, size);
    else if ((type == WIRE_STARTED || type == WIRE_FORKED) && size >= sizeof(WireProcess))
        take_process_start(records, body);
    else if (type == WIRE_EXITING && size >= sizeof(WireProcess))
        take_process_exit(records, body);
    else if (type == WIRE_THREAD_START)
        thread_of(records, record);
    else if (type == WIRE_THREAD_END)
        take_thread_end(records, record);
    else if (type == WIRE_STEPS_ASIDE || type == WIRE_RESUMES)
        take_pause(records, record);
    else if (type == WIRE_MODULE && size >= sizeof(WireModule))
        take_module(records, body);
    else if (type == WIRE_UNSAMPLED && size >= sizeof(WireUnsampled))
        agent_records_note_obstacle(records, ((WireUnsampled *)body)->obstacle,
                                    (const char *)body + sizeof(WireUnsampled));
}
