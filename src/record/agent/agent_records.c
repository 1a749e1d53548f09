#include "record/agent/agent_records.h"

#include "record/account/io_ledger.h"
#include "record/agent/agent_file.h"
#include "record/agent/agent_tasks.h"
#include "record/agent/agent_waits.h"
#include "record/agent/collector.h"
#include "record/clock.h"
#include "record/procfs.h"

/* The kernel's tick at CONFIG_HZ=100, the slowest. */
#define LONGEST_TICK_NS (10 * NS_PER_MS)

void agent_records_init(AgentRecords *records, Tasks *tasks, KernelRecords *kernel,
                        const WireShared *shared, uint32_t duties, int64_t period_ns)
{
    *records = (AgentRecords){
        .tasks = tasks,
        .kernel = kernel,
        .shared = shared,
        .duties = duties,
        .period_ns = period_ns,
        .own_namespace = procfs_pid_namespace(),
        .modules = g_hash_table_new(NULL, NULL),
        .aliases = g_hash_table_new(NULL, NULL),
        .new_threads = g_array_new(false, false, sizeof(TaskId)),
    };
}

void agent_records_deinit(AgentRecords *records)
{
    g_hash_table_unref(records->modules);
    g_hash_table_unref(records->aliases);
    g_array_unref(records->new_threads);
}

static void take_pause(AgentRecords *records, Thread *thread, const WireHeader *header)
{
    agent_tasks_skip_time(records, thread, header);
    thread_close_pacer(thread);
    thread->refuses_pacer = true;
    profile_warn(
        records->tasks->profile, "agent-signal",
        "Thread %d had SIGURG blocked, which the agent samples with, and from there on was "
        "sampled less often or not at all. The program blocked it and then received one, "
        "or jumped out of a signal handler. Use --sampler kernel, or --sampler ptrace.",
        thread->id.id);
}

CodeLocation agent_records_location(const AgentRecords *records, CodeLocation location)
{
    uint32_t slot = location_module(location) - 1;
    /* No address is so high. It would pass for the kernel's code, or for other generated code. */
    if (location_module(location) == 0)
        return location < LOCATION_GENERATED ? location : 0;
    uint64_t identity = slot < WIRE_MODULE_SLOTS ? records->shared->modules[slot] : 0;
    const Module *module = g_hash_table_lookup(records->modules, GSIZE_TO_POINTER(identity));
    return module ? location_make(module->id, location_address(location)) : 0;
}

static UnwindResult translate(const AgentRecords *records, const Thread *thread,
                              CodeLocation *frames, size_t count, uint32_t unwind_end)
{
    count = MIN(count, UNWIND_FRAME_LIMIT);
    for (size_t i = 0; i < count; i++)
        frames[i] = agent_records_location(records, frames[i]);
    jit_process_locate(thread->process->jit, frames, count, records->time_ns);
    return (UnwindResult){count, unwind_end};
}

uint32_t agent_records_stack(void *context, Thread *thread, CodeLocation *frames, size_t count,
                             uint32_t unwind_end)
{
    AgentRecords *records = context;
    return profile_stack(records->tasks->profile, frames,
                         translate(records, thread, frames, count, unwind_end), thread->trail);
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

static void take_sample(AgentRecords *records, Thread *thread, WireSample *record, size_t size)
{
    const WireHeader *header = &record->header;
    int64_t used_ns = agent_tasks_advance_clock(thread, header);
    int64_t weight_ns = used_ns - unseen_part(records, thread, used_ns, record->paced_ticks);
    /* The meter also has the time for which the agent sent no record. */
    if (records->kernel) {
        agent_tasks_correct_meter(records, thread, header);
        used_ns = meter_take_rest(&thread->meter);
        weight_ns = MIN(weight_ns, used_ns);
    }
    tasks_add_unsampled(records->tasks, thread, header->time_ns, used_ns - weight_ns);

    CodeLocation *frames = (CodeLocation *)(record + 1);
    size_t count = (size - sizeof *record) / sizeof *frames;
    Sample sample = {.time_ns = header->time_ns,
                     .cpu_ns = weight_ns,
                     .frames = frames,
                     .unwound = translate(records, thread, frames, count, record->unwind_end)};
    tasks_add_sample(records->tasks, thread, &sample);
}

/* An agent tells of a module before it looks for room in the table, so this look comes out alike.
 */
static void warn_of_full_table(AgentRecords *records, uint64_t identity)
{
    if (wire_module_add((WireChannel){(WireShared *)records->shared}, identity) == 0)
        profile_warn(records->tasks->profile, "agent-modules",
                     "The programs loaded more files than the agent can tell apart (%u so far), so "
                     "stacks in the later ones are cut short. A file without a build id counts "
                     "anew in each program: link with -Wl,--build-id, or use --sampler kernel.",
                     g_hash_table_size(records->modules));
}

static void take_module(AgentRecords *records, const WireModule *record)
{
    TaskId pid = agent_records_task_id(records, &record->header, record->header.pid);
    size_t size = MIN(record->build_id_size, sizeof record->build_id);
    g_autofree char *build_id = size > 0 ? build_id_to_hex(record->build_id, size) : NULL;
    MappedFile file = {pid.namespace == 0 ? pid.id : procfs_outer_pid(pid.namespace, pid.id),
                       record->address, (const char *)(record + 1), build_id, 0};
    g_hash_table_insert(records->modules, GSIZE_TO_POINTER(record->identity),
                        (void *)modules_open(records->tasks->profile->modules, &file));
    warn_of_full_table(records, record->identity);
}

void agent_records_note_obstacle(AgentRecords *records, PreloadObstacle obstacle, const char *path)
{
    static const struct {
        const char *topic, *cause, *way_out;
    } texts[PRELOAD_OBSTACLE_COUNT] = {
        [PRELOAD_STATIC] = {"agent-static", "a static program", "--sampler kernel"},
        [PRELOAD_PRIVILEGED] = {"agent-setuid", "a setuid or otherwise privileged program",
                                "--sampler kernel, with sudo"},
        [PRELOAD_OTHER_MACHINE] = {"agent-machine", "a program for another processor",
                                   "--sampler kernel"},
        [PRELOAD_NO_32_BIT_AGENT] = {"agent-32-bit"},
        [PRELOAD_OTHER_LIBC] = {"agent-libc", "a program with a C library of its own",
                                "--sampler kernel"},
        [PRELOAD_UNREADABLE] = {"agent-unreadable", "a program that Dwell may not read",
                                "--sampler kernel, with sudo"},
        [PRELOAD_OUT_OF_REACH] = {"agent-reach", "another user's process, or a container's",
                                  "--sampler kernel"},
        [PRELOAD_GO] = {"agent-go", "a Go program", "--sampler kernel"},
    };
    if (obstacle == PRELOAD_POSSIBLE || obstacle >= PRELOAD_OBSTACLE_COUNT)
        return;
    bool is_for_ptrace = (records->duties & WIRE_BESIDE_PTRACE) && obstacle != PRELOAD_PRIVILEGED &&
                         obstacle != PRELOAD_UNREADABLE;
    bool is_unsampled = (records->duties & WIRE_SAMPLING) && !is_for_ptrace;
    records->calls_for_ptrace |= is_for_ptrace;
    if (is_for_ptrace &&
        !(records->duties & (WIRE_THREADING | WIRE_INPUT_OUTPUT | WIRE_CALLS | WIRE_HEAP)))
        return;
    records->tasks->profile->run.unsampled_programs += is_unsampled;
    uint64_t others = records->unsampled_programs[obstacle]++;
    g_autofree char *more =
        others > 0 ? g_strdup_printf(" (and %" G_GUINT64_FORMAT " like it)", others) : NULL;
    if (obstacle == PRELOAD_NO_32_BIT_AGENT)
        profile_warn(records->tasks->profile, texts[obstacle].topic,
                     "%s%s was %s: it is a 32-bit program, and this Dwell has no agent for "
                     "those. " AGENT_FILE_32_BIT_REMEDY,
                     path, more ?: "",
                     is_unsampled ? "not sampled"
                                  : "sampled, but nothing that -a asked for was seen");
    else if (is_unsampled)
        profile_warn(records->tasks->profile, texts[obstacle].topic,
                     "%s%s was not sampled: the agent cannot be loaded into %s. Use %s.", path,
                     more ?: "", texts[obstacle].cause, texts[obstacle].way_out);
    else
        profile_warn(
            records->tasks->profile, texts[obstacle].topic,
            "%s%s was sampled, but nothing that -a asked for was seen: the agent cannot be "
            "loaded into %s. For its waits and I/O, record that program by itself, with sudo.",
            path, more ?: "", texts[obstacle].cause);
}

/* A record that only a known thread can send. */
static void take_from_thread(AgentRecords *records, WireHeader *record, size_t size,
                             int64_t shift_ns)
{
    Thread *thread = agent_tasks_sender(records, record);
    if (!thread)
        return;
    Tasks *tasks = records->tasks;
    WireType type = record->type;
    if (type == WIRE_SAMPLE && size >= sizeof(WireSample))
        take_sample(records, thread, (WireSample *)record, size);
    else if (type == WIRE_STEPS_ASIDE || type == WIRE_RESUMES)
        take_pause(records, thread, record);
    else if ((type == WIRE_FILE || type == WIRE_IO) && tasks->io)
        io_ledger_take(tasks->io, thread, record, size,
                       (FrameReader){agent_records_stack, records});
    else if (tasks->waits)
        agent_waits_take(records, thread, record, size, shift_ns);
}

static Collector *collector_of(const GPtrArray *collectors, const WireHeader *record)
{
    for (guint i = 0; i < collectors->len; i++) {
        Collector *collector = collectors->pdata[i];
        if ((record->type & (uint32_t)WIRE_FAMILY_MASK) == (uint32_t)collector->family)
            return collector;
    }
    return NULL;
}

void agent_records_take(AgentRecords *records, const GPtrArray *collectors, WireHeader *record,
                        size_t size, int64_t time_ns)
{
    if (record->thread_cpu_ns < 0 || record->thread_cpu_ns > AGENT_CLOCK_LIMIT_NS ||
        record->pid <= 0)
        return;
    int64_t shift_ns = (int64_t)((uint64_t)time_ns - (uint64_t)record->time_ns);
    record->time_ns = time_ns;
    Collector *collector = collector_of(collectors, record);
    if (collector) {
        if (record->tid > 0)
            collector->take(collector, record, size);
        return;
    }
    records->time_ns = time_ns;
    record->tid = record->tid > 0 ? record->tid : record->pid;

    void *body = record;
    switch (record->type) {
    case WIRE_STARTED:
    case WIRE_FORKED:
    case WIRE_EXITING:
        if (size >= sizeof(WireProcess))
            agent_tasks_take_process(records, body);
        break;
    case WIRE_THREAD_START:
    case WIRE_THREAD_END:
        if (size >= sizeof(WireThread))
            agent_tasks_take_thread(records, body);
        break;
    case WIRE_MODULE:
        if (size >= sizeof(WireModule))
            take_module(records, body);
        break;
    case WIRE_UNSAMPLED:
        if (size >= sizeof(WireUnsampled))
            agent_records_note_obstacle(records, ((WireUnsampled *)body)->obstacle,
                                        (const char *)body + sizeof(WireUnsampled));
        break;
    default:
        take_from_thread(records, record, size, shift_ns);
    }
}
