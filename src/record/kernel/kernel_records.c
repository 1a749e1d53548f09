#include "record/kernel/kernel_records.h"

#include "record/clock.h"
#include "record/procfs.h"
#include "unwind/unwind32.h"

/* Reading those of a whole machine after every loss would only cause the next. */
#define MACHINE_MAPPINGS_INTERVAL_NS NS_PER_SECOND

/* The layouts are those of perf_event_open(2), for the fields that event_set.c asks for. */
typedef struct {
    struct perf_event_header header;
    int32_t pid, parent_pid, tid, parent_tid;
} TaskRecord;

typedef struct {
    struct perf_event_header header;
    int32_t pid, tid;
    char name[];
} NameRecord;

typedef struct {
    struct perf_event_header header;
    int32_t pid, tid;
    uint64_t address, size, offset;
    union {
        struct {
            uint32_t major, minor;
            uint64_t inode, generation;
        };
        struct {
            uint8_t build_id_size, reserved[3], build_id[20];
        };
    };
    uint32_t protection, flags;
    char path[];
} MappingRecord;

typedef struct {
    struct perf_event_header header;
    uint64_t id, count;
} LostRecord;

KernelRecords *kernel_records_new(Tasks *tasks, const EventSet *events, int cpus, int64_t period_ns)
{
    KernelRecords *records = g_new0(KernelRecords, 1);
    records->tasks = tasks;
    records->running = g_new0(pid_t, cpus);
    records->heard_ns = g_new0(int64_t, cpus);
    records->events = events;
    records->kernel.profile = tasks->profile;
    records->clocks.tick_ns = clock_tick_ns();
    records->cpus = cpus;
    records->clocks.period_ns = period_ns ?: INT64_MAX;
    records->unwinder.cache = &records->rules;
    records->unwinder.find_module = address_space_find;
    records->unwinder.find_detour = address_space_find_detour;
    return records;
}

void kernel_records_free(KernelRecords *records)
{
    g_free(records->running);
    g_free(records->heard_ns);
    g_free(records);
}

static Thread *thread_by_id(const KernelRecords *records, pid_t tid)
{
    return tasks_thread(records->tasks, (TaskId){.id = tid});
}

static Process *process_by_id(const KernelRecords *records, pid_t pid)
{
    return tasks_process(records->tasks, (TaskId){.id = pid});
}

/* Takes `space`. */
static Process *start_process(KernelRecords *records, pid_t pid, const Process *parent,
                              AddressSpace *space, const char *name, int64_t time_ns)
{
    Process *process =
        tasks_start_process(records->tasks, (TaskId){.id = pid}, parent, name, time_ns);
    process->space = space;
    process->losses_seen = records->lost_records;
    return process;
}

void kernel_records_doubt_mappings(Process *process)
{
    process->losses_seen = UINT64_MAX;
    process->mappings_due_ns = 0;
}

/* A main thread that has exited has no memory. */
static pid_t live_thread_of(const Process *process)
{
    const GList *youngest = process->threads.tail;
    while (youngest->prev && ((const Thread *)youngest->data)->has_exited)
        youngest = youngest->prev;
    return ((const Thread *)youngest->data)->id.id;
}

/* Some may be among the records that were lost. */
static void update_mappings(KernelRecords *records, Process *process)
{
    if (process->losses_seen == records->lost_records)
        return;
    if (records->tasks->profile->run.scope) {
        if (clock_now_ns() < process->mappings_due_ns)
            return;
        process->mappings_due_ns = clock_now_ns() + MACHINE_MAPPINGS_INTERVAL_NS;
    }
    process->losses_seen = records->lost_records;
    address_space_read(process->space, records->tasks->profile->modules, live_thread_of(process));
}

/* A main thread that has exited has no mappings, and no way to their files. Any other has. */
Thread *kernel_records_discover(KernelRecords *records, pid_t pid, pid_t tid, int64_t time_ns)
{
    Process *process = process_by_id(records, pid);
    if (!process) {
        g_autofree char *name = procfs_thread_name(pid, pid);
        process = start_process(records, pid, NULL, address_space_new(NULL), name ?: STORE_EXITED,
                                time_ns);
    }
    /* Of a whole machine's processes, few are ever sampled. */
    bool can_wait = records->tasks->profile->run.scope != NULL;
    if (can_wait && process->threads.length == 0)
        kernel_records_doubt_mappings(process);
    if (!can_wait && address_space_is_empty(process->space))
        address_space_read(process->space, records->tasks->profile->modules, tid);
    g_autofree char *name = procfs_thread_name(pid, tid);
    Thread *thread =
        tasks_start_thread(records->tasks, process, tid, 0, name ?: process->name, time_ns);
    tasks_set_state(records->tasks, thread, LIFE_BLOCKED, time_ns);
    return thread;
}

static void take_fork(KernelRecords *records, const TaskRecord *fork, int64_t time_ns)
{
    const Thread *parent = thread_by_id(records, fork->parent_tid);
    if (!parent) {
        kernel_records_discover(records, fork->pid, fork->tid, time_ns);
        return;
    }
    Process *process = parent->process;
    /* Where an exit was lost, `process` may be an earlier owner of the child's id. */
    if (fork->pid != fork->parent_pid && fork->pid != process->id.id) {
        update_mappings(records, process);
        process = start_process(records, fork->pid, process, address_space_new(process->space),
                                parent->name, time_ns);
        jit_process_begin(process->jit, parent->process->jit, time_ns);
    }
    tasks_start_thread(records->tasks, process, fork->tid, parent->row.id, parent->name, time_ns)
        ->meter.is_calibrated = true;
}

static void take_exec(KernelRecords *records, const PerfRecord *record, const NameRecord *exec)
{
    int64_t time_ns = (int64_t)record->stamp.time_ns;
    Thread *before = thread_by_id(records, exec->tid);
    uint32_t creator_id = before ? before->row.id : 0;
    if (before)
        meter_advance(&before->meter, &records->clocks, time_ns);
    /* The thread's CPU clock runs on. */
    CpuMeter meter = {.counted_ns = before ? before->meter.counted_ns : 0,
                      .is_calibrated = !before || before->meter.is_calibrated};
    Process *process = start_process(records, exec->pid, process_by_id(records, exec->pid),
                                     address_space_new(NULL), exec->name, time_ns);
    jit_process_begin(process->jit, NULL, time_ns);
    Thread *thread =
        tasks_start_thread(records->tasks, process, exec->tid, creator_id, exec->name, time_ns);
    thread->meter = meter;
    records->running[record->cpu] = exec->tid;
    tasks_set_state(records->tasks, thread, LIFE_RUNNING, time_ns);
    meter_switch_in(&thread->meter, record->stamp.stream_id, time_ns);
}

static void take_name(KernelRecords *records, const PerfRecord *record)
{
    const NameRecord *name = (const void *)record->header;
    Thread *thread = thread_by_id(records, name->tid);
    if (name->header.misc & PERF_RECORD_MISC_COMM_EXEC)
        take_exec(records, record, name);
    else if (thread)
        tasks_rename(records->tasks, thread, name->name);
}

uint64_t kernel_records_mapped_address(const PerfRecord *record)
{
    return ((const MappingRecord *)record->header)->address;
}

static void take_mapping(KernelRecords *records, const MappingRecord *mapping)
{
    Process *process = process_by_id(records, mapping->pid);
    if (!process)
        return;
    bool has_build_id = mapping->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID;
    g_autofree char *build_id =
        has_build_id ? build_id_to_hex(mapping->build_id, mapping->build_id_size) : NULL;
    MappedFile file = {mapping->tid, mapping->address, mapping->path, build_id,
                       has_build_id ? 0 : mapping->inode};
    if (mapping->header.misc & PERF_RECORD_MISC_MMAP_DATA) {
        address_space_map_data(process->space, &file, mapping->size);
        return;
    }
    jit_process_note_mapping(process->jit, &file, mapping->size, mapping->offset);
    address_space_map(process->space, records->tasks->profile->modules, &file, mapping->size,
                      mapping->offset);
    if (records->clocks.period_ns != INT64_MAX && !records->tasks->profile->run.scope &&
        address_space_is_generated(process->space, mapping->address))
        code_pages_expect(address_space_pages(process->space), mapping->tid, mapping->address,
                          mapping->size);
}

/* The kernel counts records of every kind, but only so many of them can have been samples. */
static int64_t samples_in_silence(const KernelRecords *records, int cpu, int64_t time_ns)
{
    int64_t since_ns = MAX(records->heard_ns[cpu], records->tasks->profile->start_ns);
    int64_t period_ns = records->clocks.period_ns;
    return period_ns == INT64_MAX ? 0 : MAX(time_ns - since_ns, 0) / period_ns + 1;
}

int64_t kernel_records_lost_samples(const KernelRecords *records, uint64_t lost_records,
                                    int64_t now_ns)
{
    int64_t untold =
        lost_records > records->lost_records ? (int64_t)(lost_records - records->lost_records) : 0;
    int64_t possible = 0;
    for (int cpu = 0; cpu < records->cpus; cpu++)
        possible += samples_in_silence(records, cpu, now_ns);
    return records->lost_samples + MIN(untold, possible);
}

static void take_loss(KernelRecords *records, const LostRecord *loss, int cpu, int64_t time_ns)
{
    records->lost_records += loss->count;
    records->lost_samples += MIN((int64_t)loss->count, samples_in_silence(records, cpu, time_ns));
    /* Its switches may be among the losses, so the gap is not known to be its CPU time. */
    Thread *thread = thread_by_id(records, records->running[cpu]);
    if (!thread)
        return;
    thread->meter.state = METER_OFF_CPU;
    tasks_set_state(records->tasks, thread, LIFE_BLOCKED, time_ns);
}

bool kernel_records_registers(Cursor *body, Registers *out)
{
    uint64_t sampled[ARCH_REGISTER_COUNT] = {0};
    uint64_t abi = cursor_unsigned(body, sizeof abi);
    if (abi != PERF_SAMPLE_REGS_ABI_NONE)
        cursor_copy(body, sampled, sizeof sampled);
    arch_registers_from_perf(sampled, out);
    return abi == PERF_SAMPLE_REGS_ABI_64;
}

void kernel_records_turn_to(KernelRecords *records, Process *process)
{
    records->unwinder.context = process->space;
    records->unwinder.interpreter = jit_process_interpreter(process->jit);
    code_pages_read_through(address_space_pages(process->space), live_thread_of(process));
}

UnwindResult kernel_records_unwind(KernelRecords *records, Process *process, Cursor body)
{
    update_mappings(records, process);
    Registers registers;
    bool is_native = kernel_records_registers(&body, &registers);
    /* The room for the stack, then the room itself, then how much of it was filled. */
    Span room = cursor_split(&body, cursor_unsigned(&body, 8)).rest;
    uint64_t filled = cursor_unsigned(&body, 8);
    StackReader stack = {room.bytes, registers.value[ARCH_STACK_POINTER], MIN(filled, room.size)};
    stack.chain = records->user_chain;
    stack.chain_record = registers.value[ARCH_FRAME_POINTER];
    kernel_records_turn_to(records, process);
    UnwindResult unwound = (is_native ? unwind_stack : unwind_stack_32)(
        &records->unwinder, &registers, &stack, records->frames, UNWIND_FRAME_LIMIT);
    if (code_pages_take_denial(address_space_pages(process->space)))
        profile_warn(records->tasks->profile, "generated code",
                     "Dwell may not read the code that %s generates, so stacks through it may lack "
                     "a caller or be cut short. Run Dwell with sudo, or start the program with "
                     "dwell run --sampler agent.",
                     process->name);
    return unwound;
}

uint32_t kernel_records_stack(KernelRecords *records, Thread *thread, Cursor body)
{
    UnwindResult unwound = kernel_records_unwind(records, thread->process, body);
    jit_process_locate(thread->process->jit, records->frames, unwound.count, records->time_ns);
    return profile_stack(records->tasks->profile, records->frames, unwound, thread->trail);
}

/* A precise event knows its instruction better than the registers do. */
static void correct_leaf(KernelRecords *records, Process *process, uint64_t address)
{
    UnwindModule module;
    if (address_space_find(process->space, address, &module) && !module.is_agent)
        records->frames[0] = location_make(module.id, address - (module.id ? module.bias : 0));
}

void kernel_records_read_kernel_frames(KernelRecords *records, const PerfRecord *record,
                                       bool has_call_chain, Cursor *body, Sample *sample)
{
    sample->in_kernel =
        (record->header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    Cursor chain = cursor_split(body, has_call_chain ? 8 * cursor_unsigned(body, 8) : 0);
    sample->kernel_frames = records->kernel.frames;
    if (sample->in_kernel && has_call_chain)
        sample->kernel_frame_count = kernel_frames_read(&records->kernel, record, chain);
}

static UnwindResult stand_in_for_frames(KernelRecords *records, uint32_t module_id, UnwindEnd end)
{
    records->frames[0] = location_make(module_id, 0);
    return (UnwindResult){1, end};
}

void kernel_records_read_user_frames(KernelRecords *records, Thread *thread,
                                     const PerfRecord *record, Cursor body, Sample *sample)
{
    const StoreRun *run = &records->tasks->profile->run;
    Process *process = thread->process;
    sample->frames = records->frames;
    sample->trail = thread->trail;
    /* To name and decode its own code would be more work for Dwell, and so more such code. */
    if (process->row.pid == run->recorder_pid) {
        sample->unwound = stand_in_for_frames(records, MODULE_RECORDER, UNWIND_COMPLETE);
        return;
    }
    if (process->space)
        sample->unwound = kernel_records_unwind(records, process, body);
    Registers registers;
    if (!sample->in_kernel && sample->unwound.count > 0 &&
        kernel_records_registers(&body, &registers) &&
        registers.value[ARCH_PROGRAM_COUNTER] != perf_sample_address(record))
        correct_leaf(records, process, perf_sample_address(record));
    jit_process_locate(process->jit, records->frames, sample->unwound.count,
                       (int64_t)record->stamp.time_ns);
    /* A stranger's mappings may be out of reach. That must not pass for code made at run time. */
    if (!sample->in_kernel && sample->unwound.count == 0 && run->scope)
        sample->unwound = stand_in_for_frames(records, MODULE_NO_STACK, UNWIND_NO_RULE);
}

uint32_t kernel_records_whole_stack(KernelRecords *records, Thread *thread, const Probe *probe,
                                    const PerfRecord *sample, Cursor body)
{
    Sample read = {0};
    kernel_records_read_kernel_frames(
        records, sample, probe->description.sample_type & PERF_SAMPLE_CALLCHAIN, &body, &read);
    kernel_records_read_user_frames(records, thread, sample, body, &read);
    kernel_frames_keep(&records->kernel, &read);
    return profile_sample_stack(records->tasks->profile, &read);
}

/* It follows the kernel's frames, a mark and the program counter. */
static Span find_user_chain(Cursor body)
{
    Cursor chain = cursor_split(&body, 8 * cursor_unsigned(&body, 8));
    while (chain.rest.size > 0 && cursor_unsigned(&chain, 8) != (uint64_t)PERF_CONTEXT_USER)
        continue;
    cursor_take(&chain, 8);
    return chain.rest;
}

static void take_sample(KernelRecords *records, const PerfRecord *record, Thread *thread)
{
    Cursor body = perf_sample_body(record);
    Probe *probe = event_set_probe(records->events, record->event_id);
    if (probe) {
        probe->take(probe, records, thread, record, body);
        return;
    }

    Tasks *tasks = records->tasks;
    int64_t time_ns = (int64_t)record->stamp.time_ns;
    /* It has been running since we attached, or its switch was lost. */
    if (thread->life.state != LIFE_RUNNING)
        tasks_set_state(tasks, thread, LIFE_RUNNING,
                        thread->meter.state == METER_UNSURE ? thread->meter.since_ns : time_ns);
    Sample sample = {
        .time_ns = time_ns,
        .cpu_ns = meter_sample(&thread->meter, &records->clocks, record->stamp.stream_id, time_ns),
    };
    tasks_add_unsampled(tasks, thread, time_ns, meter_take_missed(&thread->meter));
    if (!tasks_cover(tasks, thread, time_ns)) {
        tasks_add_unsampled(tasks, thread, time_ns, sample.cpu_ns);
        return;
    }
    bool has_call_chain = event_set_has_call_chains(records->events);
    if (has_call_chain)
        records->user_chain = find_user_chain(body);
    kernel_records_read_kernel_frames(records, record, has_call_chain, &body, &sample);
    kernel_records_read_user_frames(records, thread, record, body, &sample);
    records->user_chain = (Span){0};
    kernel_frames_defer(&records->kernel, &sample);
    tasks_add_sample(tasks, thread, &sample);
}

static void take_switch_out(KernelRecords *records, const PerfRecord *record, Thread *thread)
{
    int64_t time_ns = (int64_t)record->stamp.time_ns;
    if (thread->meter.state == METER_UNSURE)
        tasks_set_state(records->tasks, thread, LIFE_RUNNING, thread->meter.since_ns);
    records->running[record->cpu] = 0;
    meter_switch_out(&thread->meter, &records->clocks, record->stamp.stream_id, time_ns);
    bool preempted = record->header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    if (record->header->type != PERF_RECORD_EXIT) {
        tasks_set_state(records->tasks, thread, preempted ? LIFE_READY : LIFE_BLOCKED, time_ns);
        return;
    }
    meter_estimate_switches(&thread->meter, &records->clocks);
    tasks_end_thread(records->tasks, thread, time_ns);
}

/* A record of what the running thread does. */
static void take_activity(KernelRecords *records, const PerfRecord *record)
{
    const struct perf_event_header *header = record->header;
    PerfStamp stamp = record->stamp;
    int64_t time_ns = (int64_t)stamp.time_ns;
    Thread *thread = thread_by_id(records, stamp.tid);
    /* Without a loss, an unknown thread is one in its last moments, after its exit record. */
    if (!thread && records->lost_records > 0 && header->type != PERF_RECORD_EXIT && stamp.tid > 0)
        thread = kernel_records_discover(records, stamp.pid, stamp.tid, time_ns);
    if (!thread)
        return;

    records->running[record->cpu] = stamp.tid;
    if (header->type == PERF_RECORD_SAMPLE) {
        take_sample(records, record, thread);
    } else if (header->type == PERF_RECORD_EXIT || (header->misc & PERF_RECORD_MISC_SWITCH_OUT)) {
        take_switch_out(records, record, thread);
    } else {
        meter_switch_in(&thread->meter, stamp.stream_id, time_ns);
        tasks_set_state(records->tasks, thread, LIFE_RUNNING, time_ns);
    }
}

static void take_throttle(KernelRecords *records, const PerfRecord *record)
{
    Probe *probe = event_set_probe(records->events, record->event_id);
    if (probe && probe->throttled)
        probe->throttled(probe);
    else
        profile_warn(records->tasks->profile, "throttled",
                     "The kernel paused sampling at times, to keep below "
                     "kernel.perf_event_max_sample_rate; that time is under " STORE_NOT_SAMPLED
                     ". Lower -F.");
}

void kernel_records_take(void *context, const PerfRecord *record)
{
    KernelRecords *records = context;
    const void *body = record->header;
    records->time_ns = (int64_t)record->stamp.time_ns;
    switch (record->header->type) {
    case PERF_RECORD_SAMPLE:
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_EXIT:
        take_activity(records, record);
        break;
    case PERF_RECORD_FORK:
        take_fork(records, body, (int64_t)record->stamp.time_ns);
        break;
    case PERF_RECORD_COMM:
        take_name(records, record);
        break;
    case PERF_RECORD_MMAP2:
        take_mapping(records, body);
        break;
    case PERF_RECORD_LOST:
        take_loss(records, body, record->cpu, (int64_t)record->stamp.time_ns);
        break;
    case PERF_RECORD_THROTTLE:
        take_throttle(records, record);
        break;
    default:
        break;
    }
    records->heard_ns[record->cpu] = (int64_t)record->stamp.time_ns;
}
