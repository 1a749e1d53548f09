#include "record/agent/agent_tasks.h"

#include "record/account/wait_ledger.h"

static void *alias_key(TaskId id)
{
    return GSIZE_TO_POINTER((uint64_t)id.namespace << 32 | (uint32_t)id.id);
}

static TaskId own_terms(const AgentRecords *records, const WireHeader *header, pid_t id)
{
    /* An agent without /proc does not know its namespace, so its ids must not be taken for ours. */
    uint32_t namespace = header->pid_namespace ?: UINT32_MAX;
    return (TaskId){namespace == records->own_namespace || id == 0 ? 0 : namespace, id};
}

TaskId agent_records_task_id(const AgentRecords *records, const WireHeader *header, pid_t id)
{
    TaskId said = own_terms(records, header, id);
    if (!records->kernel || said.namespace == 0)
        return said;
    return (TaskId){0, GPOINTER_TO_INT(g_hash_table_lookup(records->aliases, alias_key(said)))};
}

/* The kernel knows a thread by another number than it knows itself, but knows who was running. */
static void learn_alias(AgentRecords *records, const WireHeader *header)
{
    TaskId said = own_terms(records, header, header->tid);
    if (said.namespace != 0 && header->cpu < (uint32_t)records->kernel->cpus)
        g_hash_table_insert(records->aliases, alias_key(said),
                            GINT_TO_POINTER(records->kernel->running[header->cpu]));
}

static Thread *thread_by_id(const AgentRecords *records, const WireHeader *header, pid_t tid)
{
    return tasks_thread(records->tasks, agent_records_task_id(records, header, tid));
}

static Process *process_by_id(const AgentRecords *records, const WireHeader *header, pid_t pid)
{
    return tasks_process(records->tasks, agent_records_task_id(records, header, pid));
}

int64_t agent_tasks_advance_clock(Thread *thread, const WireHeader *header)
{
    int64_t used_ns = MAX(header->thread_cpu_ns - thread->clock_ns, 0);
    thread->clock_ns += used_ns;
    Process *process = thread->process;
    process->counted_ns = MIN(process->counted_ns + used_ns, AGENT_CLOCK_LIMIT_NS);
    return used_ns;
}

void agent_tasks_skip_time(AgentRecords *records, Thread *thread, const WireHeader *header)
{
    int64_t used_ns = agent_tasks_advance_clock(thread, header);
    if (!records->kernel)
        tasks_add_unsampled(records->tasks, thread, header->time_ns, used_ns);
}

void agent_tasks_correct_meter(AgentRecords *records, Thread *thread, const WireHeader *header)
{
    meter_advance(&thread->meter, &records->kernel->clocks, header->time_ns);
    int64_t stolen_ns = meter_set_clock(&thread->meter, header->thread_cpu_ns);
    if (profile_covers(records->tasks->profile, header->time_ns))
        thread->life.ready_ns += stolen_ns;
}

/* It has been running for a while by the time that it can speak. */
static Thread *start_thread(AgentRecords *records, const WireHeader *header, uint32_t creator_id)
{
    int64_t start_ns = header->time_ns - header->thread_cpu_ns;
    Process *process = process_by_id(records, header, header->pid);
    if (!process)
        process = tasks_start_process(records->tasks, own_terms(records, header, header->pid), NULL,
                                      header->thread_name, start_ns);
    Thread *thread = tasks_start_thread(records->tasks, process, header->tid, creator_id,
                                        header->thread_name, start_ns);
    agent_tasks_skip_time(records, thread, header);
    return thread;
}

Thread *agent_tasks_sender(AgentRecords *records, const WireHeader *header)
{
    Thread *thread = thread_by_id(records, header, header->tid);
    if (records->kernel)
        return thread;
    /* The record of its start may have been lost. */
    if (!thread || thread->process->id.id != header->pid)
        thread = start_thread(records, header, 0);
    tasks_rename(records->tasks, thread, header->thread_name);
    thread->process->last_seen_ns = MAX(thread->process->last_seen_ns, header->time_ns);
    return thread;
}

static uint32_t row_id(const Thread *thread)
{
    return thread ? thread->row.id : 0;
}

/* A debugger's shell and wrapper ran in the first process, while the result's clock stood still. */
static int64_t without_launch(const Tasks *tasks, int64_t time_ns, int64_t cpu_ns)
{
    int64_t elapsed_ns = profile_time(tasks->profile, time_ns);
    bool was_held = elapsed_ns < time_ns - tasks->profile->start_ns;
    return was_held && tasks->processes_started == 0 ? MIN(cpu_ns, elapsed_ns) : cpu_ns;
}

static Thread *start_process(AgentRecords *records, const WireProcess *record)
{
    const WireHeader *header = &record->thread.header;
    int64_t clock_ns = CLAMP(record->process_cpu_ns, 0, AGENT_CLOCK_LIMIT_NS);
    const Process *before = process_by_id(records, header, header->pid);
    bool is_exec = header->type == WIRE_STARTED && before && !before->is_exiting &&
                   clock_ns >= before->counted_ns;
    /* Of a child that posix_spawn made, only the parent process is known. */
    pid_t creator =
        is_exec ? header->pid : (pid_t)(record->thread.creator_tid ?: record->parent_pid);
    uint32_t creator_id = row_id(thread_by_id(records, header, creator));
    int64_t fresh_ns = is_exec ? clock_ns - before->counted_ns
                               : without_launch(records->tasks, header->time_ns, clock_ns);
    int64_t start_ns = MAX(header->time_ns - fresh_ns, is_exec ? before->last_seen_ns : 0);

    const Process *parent = is_exec ? before : process_by_id(records, header, record->parent_pid);
    JitProcess *forker =
        parent && parent != before && header->type == WIRE_FORKED ? parent->jit : NULL;
    Process *process = tasks_start_process(records->tasks, own_terms(records, header, header->pid),
                                           parent, header->thread_name, start_ns);
    jit_process_begin(process->jit, forker, start_ns);
    process->counted_ns = clock_ns;
    process->last_seen_ns = header->time_ns;
    Thread *thread = tasks_start_thread(records->tasks, process, header->tid, creator_id,
                                        header->thread_name, start_ns);
    thread->life.ready_clock_ns = MAX(record->thread.ready_ns, 0);
    tasks_add_unsampled(records->tasks, thread, header->time_ns, fresh_ns);
    return thread;
}

static void warn_of_32_bit(AgentRecords *records, const Process *process)
{
    static const struct {
        uint32_t duties;
        const char *topic, *missing;
    } analyses[] = {
        {WIRE_CALLS | WIRE_TIMING, "calls-32-bit", "Calls were"},
        {WIRE_HEAP, "heap-32-bit", "The heap was"},
        {WIRE_MPI, "mpi-32-bit", "MPI calls were"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(analyses); i++)
        if (records->duties & analyses[i].duties)
            profile_warn(records->tasks->profile, analyses[i].topic,
                         "%s not recorded in %s, nor in any other 32-bit program: that analysis "
                         "takes a 64-bit build.",
                         analyses[i].missing, process->name);
}

static void take_process_start(AgentRecords *records, const WireProcess *record)
{
    const WireHeader *header = &record->thread.header;
    if (records->kernel)
        learn_alias(records, header);
    Thread *thread =
        records->kernel ? agent_tasks_sender(records, header) : start_process(records, record);
    if (!thread)
        return;
    thread->clock_ns = header->thread_cpu_ns;
    g_array_append_val(records->new_threads, thread->id);

    Process *process = thread->process;
    if (record->is_32_bit)
        warn_of_32_bit(records, process);
    process->channel_address = record->channel_address;
    G_STATIC_ASSERT(sizeof record->affinity == sizeof(cpu_set_t));
    if (!process->first_affinity && CPU_COUNT((const cpu_set_t *)record->affinity) > 0)
        process->first_affinity = g_memdup2(record->affinity, sizeof record->affinity);
}

static void take_last_words(AgentRecords *records, Thread *thread, const WireThread *record)
{
    agent_tasks_skip_time(records, thread, &record->header);
    if (records->kernel)
        agent_tasks_correct_meter(records, thread, &record->header);
    else
        tasks_take_ready_clock(records->tasks, thread, MIN(record->ready_ns, AGENT_CLOCK_LIMIT_NS));
    if (records->tasks->waits)
        wait_ledger_note_exit(records->tasks->waits, thread, record->header.type == WIRE_EXITING,
                              record->header.time_ns);
}

/* Destructors that run after the agent's may yet be sampled, so the process is not ended here. */
static void take_process_exit(AgentRecords *records, const WireProcess *record)
{
    const WireHeader *header = &record->thread.header;
    Thread *thread = agent_tasks_sender(records, header);
    if (!thread)
        return;
    take_last_words(records, thread, &record->thread);
    Process *process = thread->process;
    process->is_exiting = true;
    if (records->kernel)
        return;
    /* The process's clock also has the threads that no agent saw, and the others' last moments. */
    int64_t behind_ns =
        CLAMP(record->process_cpu_ns, 0, AGENT_CLOCK_LIMIT_NS) - process->counted_ns;
    process->counted_ns += MAX(behind_ns, 0);
    if (tasks_cover(records->tasks, thread, header->time_ns))
        profile_add_unsampled(records->tasks->profile,
                              (StoreSample){.time_ns = header->time_ns, .cpu_ns = behind_ns});
}

void agent_tasks_take_process(AgentRecords *records, const WireProcess *record)
{
    if (record->thread.header.type == WIRE_EXITING)
        take_process_exit(records, record);
    else
        take_process_start(records, record);
}

static void take_thread_start(AgentRecords *records, const WireThread *record)
{
    const WireHeader *header = &record->header;
    if (records->kernel)
        learn_alias(records, header);
    uint32_t creator_id = row_id(thread_by_id(records, header, (pid_t)record->creator_tid));
    Thread *thread = records->kernel ? agent_tasks_sender(records, header)
                                     : start_thread(records, header, creator_id);
    if (!thread)
        return;
    thread->clock_ns = header->thread_cpu_ns;
    g_array_append_val(records->new_threads, thread->id);
}

void agent_tasks_take_thread(AgentRecords *records, const WireThread *record)
{
    const WireHeader *header = &record->header;
    if (header->type == WIRE_THREAD_START) {
        take_thread_start(records, record);
        return;
    }
    Thread *thread = agent_tasks_sender(records, header);
    if (!thread)
        return;
    /* It was cancelled in that wait, and so is not stuck in it. */
    if (records->tasks->waits)
        wait_ledger_end(records->tasks->waits, thread,
                        &(WaitFinish){.until_ns = header->time_ns, .gave_up = true});
    take_last_words(records, thread, record);
    g_hash_table_remove(records->aliases, alias_key(own_terms(records, header, header->tid)));
    /* The last thread may go on to run the exit handlers. */
    if (!records->kernel && thread->process->threads.length > 1)
        tasks_end_thread(records->tasks, thread, header->time_ns);
}
