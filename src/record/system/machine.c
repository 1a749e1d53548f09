#include "record/system/machine.h"

#include <unistd.h>

#include "record/clock.h"
#include "record/error.h"
#include "record/procfs.h"
#include "record/system/cgroup.h"
#include "record/system/interrupts.h"

/* No record tells of a running task that is moved out of a control group: its samples just stop. */
#define PERIODS_OF_SILENCE 3
#define LEAST_SILENCE_NS (2 * NS_PER_MS)

enum {
    IDLE_TID = 0,
    REAPED_TID = -1, /* a task in its last moments has given up its id */
};

typedef enum {
    CPU_OFFLINE, /* since before the recording */
    CPU_UNHEARD, /* its first record will tell what it has been doing */
    CPU_IDLE,    /* or outside the control group */
    CPU_IN_TASK,
    CPU_UNRECORDED,
} CpuState;

typedef struct {
    CpuState state;
    TaskId task;
    int64_t since_ns; /* up to which `time` has it all */
    int64_t heard_ns;
    int64_t sampled_ns;
    char interrupt[TASK_NAME_SIZE]; /* the hard one that it is in, or empty */
    Thread *reaped;                 /* stands for its tasks that have no id; made when needed */

    StoreCpuTime time; /* soft interrupts are yet to be taken out of these two: */
    int64_t soft_in_tasks_ns, soft_in_idle_ns;
    int64_t user_weight_ns, kernel_weight_ns;
} Cpu;

struct Machine {
    KernelSource *kernel;
    KernelRecords *records;
    Tasks *tasks;
    Interrupts *interrupts;
    KernelFunctions teardown; /* in which a task frees its memory */
    int cgroup;
    Cpu cpus[];
};

typedef struct {
    struct perf_event_header header;
    int32_t other_pid, other_tid;
} SwitchRecord;

static bool is_whole_system(const Machine *machine)
{
    return machine->cgroup < 0;
}

/* One clock samples whatever runs on a CPU. */
static uint64_t clock_of(const Cpu *cpu)
{
    return (uint64_t)cpu->time.cpu + 1;
}

static Thread *thread_on(const Machine *machine, const Cpu *cpu)
{
    return cpu->state == CPU_IN_TASK ? tasks_thread(machine->tasks, cpu->task) : NULL;
}

/* Accounts for the CPU's time up to `time_ns`. */
static void charge(Machine *machine, Cpu *cpu, int64_t time_ns)
{
    if (time_ns <= cpu->since_ns)
        return;
    const Profile *profile = machine->tasks->profile;
    int64_t ns = profile_time(profile, time_ns) - profile_time(profile, cpu->since_ns);
    cpu->since_ns = time_ns;
    Thread *thread = thread_on(machine, cpu);
    if (cpu->interrupt[0]) {
        cpu->time.hard_interrupt_ns += ns;
        interrupts_add_hard(machine->interrupts, cpu->interrupt, time_ns, ns);
        if (thread) {
            thread->meter.since_ns = MAX(thread->meter.since_ns, time_ns);
            thread->life.ready_ns += ns;
        }
    } else if (thread) {
        cpu->time.task_ns += ns;
        thread->meter.since_ns = MAX(thread->meter.since_ns, profile->start_ns);
        meter_advance(&thread->meter, &machine->records->clocks, time_ns);
    } else if (cpu->state == CPU_UNRECORDED) {
        cpu->time.unrecorded_ns += ns;
    } else {
        cpu->time.idle_ns += ns;
    }
}

static Thread *find_thread(Machine *machine, Cpu *cpu, pid_t pid, pid_t tid, int64_t time_ns)
{
    if (tid == REAPED_TID || pid == REAPED_TID) {
        if (!cpu->reaped)
            cpu->reaped =
                tasks_start_stand_in(machine->tasks, STAND_IN_EXITED, STORE_EXITED, STORE_EXITED);
        return cpu->reaped;
    }
    /* Its start would have been seen, unless that was outside the control group. */
    int64_t born_ns = is_whole_system(machine) && machine->records->lost_records == 0 ? 0 : time_ns;
    return tasks_thread(machine->tasks, (TaskId){.id = tid})
               ?: kernel_records_discover(machine->records, pid, tid, born_ns);
}

static void arrive(Machine *machine, Cpu *cpu, pid_t pid, pid_t tid, int64_t time_ns)
{
    charge(machine, cpu, time_ns);
    cpu->state = tid == IDLE_TID ? CPU_IDLE : CPU_IN_TASK;
    if (tid == IDLE_TID)
        return;
    Thread *thread = find_thread(machine, cpu, pid, tid, time_ns);
    cpu->task = thread->id;
    meter_switch_in(&thread->meter, clock_of(cpu), cpu->since_ns);
    if (thread != cpu->reaped)
        tasks_set_state(machine->tasks, thread, LIFE_RUNNING, time_ns);
}

static void leave(Machine *machine, Cpu *cpu, LifeState state, int64_t time_ns)
{
    charge(machine, cpu, time_ns);
    Thread *thread = thread_on(machine, cpu);
    cpu->state = CPU_IDLE;
    cpu->interrupt[0] = '\0';
    if (!thread)
        return;
    thread->meter.state = METER_OFF_CPU;
    if (thread->has_exited && state == LIFE_BLOCKED)
        tasks_end_thread(machine->tasks, thread, time_ns);
    else if (thread != cpu->reaped)
        tasks_set_state(machine->tasks, thread, state, time_ns);
}

static bool has_left_group(const Machine *machine, const Cpu *cpu, int64_t time_ns)
{
    return !is_whole_system(machine) && cpu->state == CPU_IN_TASK &&
           time_ns - cpu->heard_ns >
               PERIODS_OF_SILENCE * machine->records->clocks.period_ns + LEAST_SILENCE_NS;
}

static bool is_running(const Cpu *cpu, pid_t tid)
{
    if (cpu->state != CPU_IN_TASK)
        return cpu->state == CPU_IDLE && tid == IDLE_TID;
    return tid == REAPED_TID || (cpu->task.namespace == 0 && cpu->task.id == tid);
}

/* Every record is made by the task that has the CPU. Usually that is no news. */
static void witness(Machine *machine, Cpu *cpu, const PerfRecord *record)
{
    PerfStamp stamp = record->stamp;
    int64_t time_ns = (int64_t)stamp.time_ns;
    if (has_left_group(machine, cpu, time_ns))
        leave(machine, cpu, LIFE_BLOCKED, cpu->heard_ns);
    if (is_running(cpu, stamp.tid))
        return;
    bool is_switch_in = record->header->type == PERF_RECORD_SWITCH_CPU_WIDE &&
                        !(record->header->misc & PERF_RECORD_MISC_SWITCH_OUT);
    bool was_all_along = cpu->state == CPU_UNHEARD && is_whole_system(machine) && !is_switch_in;
    if (cpu->state == CPU_IN_TASK)
        leave(machine, cpu, LIFE_BLOCKED, is_whole_system(machine) ? time_ns : cpu->heard_ns);
    arrive(machine, cpu, stamp.pid, stamp.tid, was_all_along ? cpu->since_ns : time_ns);

    /* What it mapped while it was outside the group went unseen. */
    Thread *thread = thread_on(machine, cpu);
    if (thread && !is_switch_in && !is_whole_system(machine))
        kernel_records_doubt_mappings(thread->process);
}

static void take_switch_out(Machine *machine, Cpu *cpu, const SwitchRecord *record, int64_t time_ns)
{
    bool preempted = record->header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    leave(machine, cpu, preempted ? LIFE_READY : LIFE_BLOCKED, time_ns);
    /* So the switch itself is the next task's time. That one need not be in a control group. */
    if (is_whole_system(machine))
        arrive(machine, cpu, record->other_pid, record->other_tid, time_ns);
}

static void take_idle_sample(Machine *machine, Cpu *cpu, Sample *sample)
{
    /* The clock may have stood still since the last sample. */
    sample->cpu_ns = MIN(cpu->since_ns - cpu->sampled_ns, machine->records->clocks.period_ns);
    sample->cpu_ns = MIN(sample->cpu_ns, cpu->time.idle_ns - cpu->soft_in_idle_ns);
    if (is_whole_system(machine) && interrupts_take_soft(machine->interrupts, sample))
        cpu->soft_in_idle_ns += sample->cpu_ns;
}

static void take_task_sample(Machine *machine, Cpu *cpu, Thread *thread, const PerfRecord *record,
                             Cursor body, Sample *sample)
{
    if (interrupts_take_soft(machine->interrupts, sample)) {
        cpu->soft_in_tasks_ns += sample->cpu_ns;
        thread->life.ready_ns += thread == cpu->reaped ? 0 : sample->cpu_ns;
        return;
    }
    kernel_records_read_user_frames(machine->records, thread, record, body, sample);
    /* Its stack was not cut short: it no longer has one. */
    if (sample->unwound.end != UNWIND_COMPLETE &&
        kernel_frames_within(sample, machine->teardown) > 0)
        sample->unwound.count = 0;
    *(sample->in_kernel ? &cpu->kernel_weight_ns : &cpu->user_weight_ns) += sample->cpu_ns;
    tasks_add_sample(machine->tasks, thread, sample);
}

static void take_sample(Machine *machine, Cpu *cpu, const PerfRecord *record)
{
    Sample sample = {.time_ns = (int64_t)record->stamp.time_ns};
    /* The interrupt that takes a sample is Dwell's doing. */
    if (cpu->interrupt[0])
        g_strlcpy(cpu->interrupt, STORE_SAMPLING_INTERRUPT, sizeof cpu->interrupt);
    else
        charge(machine, cpu, sample.time_ns);
    Thread *thread = thread_on(machine, cpu);
    if (thread) {
        sample.cpu_ns =
            meter_sample(&thread->meter, &machine->records->clocks, clock_of(cpu), cpu->since_ns);
        tasks_add_unsampled(machine->tasks, thread, sample.time_ns,
                            meter_take_missed(&thread->meter));
    }
    if (profile_covers(machine->tasks->profile, sample.time_ns)) {
        Cursor body = perf_sample_body(record);
        kernel_records_read_kernel_frames(machine->records, record, true, &body, &sample);
        if (thread)
            take_task_sample(machine, cpu, thread, record, body, &sample);
        else
            take_idle_sample(machine, cpu, &sample);
    }
    cpu->sampled_ns = cpu->since_ns;
}

static void take_edge(Machine *machine, Cpu *cpu, const Probe *probe, const PerfRecord *record)
{
    /* Tasks that Dwell's PID namespace hides are none of the group's, and nor is this. */
    if (!is_whole_system(machine) && cpu->state != CPU_IN_TASK)
        return;
    charge(machine, cpu, (int64_t)record->stamp.time_ns);
    if (interrupts_edge(probe) == INTERRUPT_ENTRY)
        interrupts_name(probe, record, cpu->interrupt);
    else
        cpu->interrupt[0] = '\0';
}

static void take_loss(Machine *machine, Cpu *cpu, const PerfRecord *record)
{
    leave(machine, cpu, LIFE_BLOCKED, cpu->heard_ns);
    cpu->state = CPU_UNRECORDED;
    charge(machine, cpu, (int64_t)record->stamp.time_ns);
    machine->records->running[record->cpu] = 0;
    kernel_records_take(machine->records, record);
}

static void take_own(Machine *machine, Cpu *cpu, const PerfRecord *record)
{
    Thread *thread = thread_on(machine, cpu);
    int64_t time_ns = (int64_t)record->stamp.time_ns;
    switch (record->header->type) {
    case PERF_RECORD_SAMPLE:
        take_sample(machine, cpu, record);
        break;
    case PERF_RECORD_SWITCH_CPU_WIDE:
        if (record->header->misc & PERF_RECORD_MISC_SWITCH_OUT)
            take_switch_out(machine, cpu, (const void *)record->header, time_ns);
        break;
    case PERF_RECORD_EXIT:
        /* It has yet to leave the CPU, and may have all of its memory to free first. */
        if (thread && thread != cpu->reaped)
            thread->has_exited = true;
        break;
    default:
        /* An exec puts a new thread in the place of the one that is running. */
        charge(machine, cpu, time_ns);
        if (thread || record->header->type == PERF_RECORD_THROTTLE)
            kernel_records_take(machine->records, record);
        if ((thread = thread_on(machine, cpu)))
            thread->meter.clock_id = clock_of(cpu);
    }
}

static void take(void *context, const PerfRecord *record)
{
    Machine *machine = context;
    Cpu *cpu = &machine->cpus[record->cpu];
    bool is_sample = record->header->type == PERF_RECORD_SAMPLE;
    const Probe *probe = event_set_probe(machine->records->events, record->event_id);
    if (is_sample && probe && interrupts_edge(probe) == INTERRUPT_NO_EDGE) {
        kernel_records_take(machine->records, record);
        return;
    }
    if (record->header->type == PERF_RECORD_LOST) {
        take_loss(machine, cpu, record);
    } else {
        witness(machine, cpu, record);
        if (is_sample && probe)
            take_edge(machine, cpu, probe, record);
        else
            take_own(machine, cpu, record);
    }
    cpu->heard_ns = machine->records->heard_ns[record->cpu] = (int64_t)record->stamp.time_ns;
}

/* The kernel closes a CPU's events for good when it goes offline. */
static void notice_hotplug(Machine *machine)
{
    g_autofree bool *online = procfs_online_cpus(machine->records->cpus);
    for (int i = 0; i < machine->records->cpus; i++) {
        Cpu *cpu = &machine->cpus[i];
        if (online[i] == (cpu->state != CPU_OFFLINE))
            continue;
        profile_warn(machine->tasks->profile, "hotplug",
                     "CPU %d went %s during the recording, and what ran on it afterwards is "
                     "missing. Record again.",
                     i, online[i] ? "online" : "offline");
        if (!online[i] && cpu->state != CPU_UNRECORDED) {
            leave(machine, cpu, LIFE_BLOCKED, cpu->heard_ns);
            cpu->state = CPU_UNRECORDED;
        }
    }
}

static StoreCpuTime describe(const Machine *machine, const Cpu *cpu)
{
    StoreCpuTime time = cpu->time;
    int64_t soft_in_tasks_ns = MIN(cpu->soft_in_tasks_ns, time.task_ns);
    time.task_ns -= soft_in_tasks_ns;
    time.idle_ns -= cpu->soft_in_idle_ns;
    time.soft_interrupt_ns = soft_in_tasks_ns + cpu->soft_in_idle_ns;
    int64_t weight_ns = cpu->user_weight_ns + cpu->kernel_weight_ns;
    time.user_ns = weight_ns > 0
                       ? (int64_t)((__int128)time.task_ns * cpu->user_weight_ns / weight_ns)
                       : STORE_UNKNOWN;
    if (!interrupts_sees_hard(machine->interrupts))
        time.hard_interrupt_ns = STORE_UNKNOWN;
    if (!interrupts_sees_soft(machine->interrupts))
        time.soft_interrupt_ns = STORE_UNKNOWN;
    return time;
}

/* One that is preempted after its exit comes back without an id. */
static void end_exited_threads(Tasks *tasks)
{
    g_autoptr(GList) threads = g_hash_table_get_values(tasks->threads);
    for (const GList *link = threads; link; link = link->next) {
        Thread *thread = link->data;
        if (thread->has_exited && thread->life.state != LIFE_RUNNING)
            tasks_end_thread(tasks, thread, tasks->profile->start_ns + thread->life.since_ns);
    }
}

static void settle(void *context, int64_t now_ns, bool is_current, bool last)
{
    Machine *machine = context;
    notice_hotplug(machine);
    for (Cpu *cpu = machine->cpus; cpu < machine->cpus + machine->records->cpus; cpu++) {
        if (cpu->state == CPU_OFFLINE)
            continue;
        if (has_left_group(machine, cpu, now_ns))
            leave(machine, cpu, LIFE_BLOCKED, cpu->heard_ns);
        if (last && !is_current) {
            leave(machine, cpu, LIFE_BLOCKED, cpu->heard_ns);
            cpu->state = CPU_UNRECORDED;
        }
        if (last || (is_current && (cpu->state != CPU_UNHEARD || !is_whole_system(machine))))
            charge(machine, cpu, now_ns);
        StoreCpuTime time = describe(machine, cpu);
        g_array_append_val(machine->tasks->profile->batch->cpu_times, time);
    }
    interrupts_settle(machine->interrupts, now_ns);
    end_exited_threads(machine->tasks);
}

Machine *machine_new(KernelSource *kernel, int cgroup)
{
    KernelRecords *records = kernel_source_records(kernel);
    Machine *machine = g_malloc0(sizeof(Machine) + (size_t)records->cpus * sizeof(Cpu));
    machine->kernel = kernel;
    machine->records = records;
    machine->tasks = records->tasks;
    kernel_frames_insist(&records->kernel);
    machine->teardown = kernel_frames_locate(&records->kernel, "do_exit", "begin_new_exec");
    machine->interrupts = interrupts_new(kernel);
    machine->cgroup = cgroup;
    kernel_source_divert(kernel, (Diversion){take, settle, machine});
    return machine;
}

void machine_free(Machine *machine)
{
    interrupts_free(machine->interrupts);
    if (machine->cgroup >= 0)
        close(machine->cgroup);
    g_free(machine);
}

bool machine_follow(Machine *machine, GError **error)
{
    g_autofree bool *online = procfs_online_cpus(machine->records->cpus);
    int cause = event_set_follow_machine(kernel_source_events(machine->kernel), machine->cgroup);
    const char *folder = machine->tasks->profile->run.cgroup;
    if (cause != 0 && !(folder && cgroup_explain_refusal(folder, cause, error)))
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "cannot open perf events for each CPU: %s.", g_strerror(cause));
    int64_t now_ns = clock_now_ns();
    for (int i = 0; i < machine->records->cpus; i++)
        machine->cpus[i] = (Cpu){
            .state = online[i] ? CPU_UNHEARD : CPU_OFFLINE, .since_ns = now_ns, .time.cpu = i};
    return cause == 0;
}
