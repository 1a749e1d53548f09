#include "record/kernel_records.h"

#include "record/procfs.h"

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

/* Only up to `abi` if that is PERF_SAMPLE_REGS_ABI_NONE. */
typedef struct {
    struct perf_event_header header;
    PerfStamp stamp;
    uint64_t abi;
    uint64_t registers[ARCH_REGISTER_COUNT];
    uint64_t stack_room;
    uint8_t stack[]; /* then, if there is any room, how much of it was filled */
} SampleRecord;

KernelRecords *kernel_records_new(Tasks *tasks, int cpus, int64_t period_ns)
{
    KernelRecords *records = g_new0(KernelRecords, 1);
    records->tasks = tasks;
    records->running = g_new0(pid_t, cpus);
    records->clocks.period_ns = period_ns;
    records->unwinder.cache = &records->rules;
    records->unwinder.find_module = address_space_find;
    return records;
}

void kernel_records_free(KernelRecords *records)
{
    g_free(records->running);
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

Thread *kernel_records_discover(KernelRecords *records, pid_t pid, pid_t tid, int64_t time_ns)
{
    Process *process = process_by_id(records, pid);
    if (!process) {
        g_autofree char *name = procfs_thread_name(pid, pid);
        process = start_process(records, pid, NULL, address_space_new(NULL), name ?: "", time_ns);
        address_space_read(process->space, records->tasks->profile->modules, pid);
    }
    g_autofree char *name = procfs_thread_name(pid, tid);
    return tasks_start_thread(records->tasks, process, tid, name ?: process->name, time_ns);
}

static void take_fork(KernelRecords *records, const TaskRecord *fork, int64_t time_ns)
{
    const Thread *parent = thread_by_id(records, fork->parent_tid);
    if (!parent) {
        kernel_records_discover(records, fork->pid, fork->tid, time_ns);
        return;
    }
    Process *process = parent->process;
    if (fork->pid != fork->parent_pid)
        process = start_process(records, fork->pid, process, address_space_new(process->space),
                                parent->name, time_ns);
    tasks_start_thread(records->tasks, process, fork->tid, parent->name, time_ns);
}

static void take_exec(KernelRecords *records, const PerfRecord *record, const NameRecord *exec)
{
    int64_t time_ns = (int64_t)record->stamp.time_ns;
    Thread *before = thread_by_id(records, exec->tid);
    if (before)
        meter_advance(&before->meter, &records->clocks, time_ns);
    Process *process = start_process(records, exec->pid, process_by_id(records, exec->pid),
                                     address_space_new(NULL), exec->name, time_ns);
    Thread *thread = tasks_start_thread(records->tasks, process, exec->tid, exec->name, time_ns);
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

static void take_mapping(KernelRecords *records, const MappingRecord *mapping)
{
    Process *process = process_by_id(records, mapping->pid);
    if (!process)
        return;
    bool has_build_id = mapping->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID;
    g_autofree char *build_id =
        has_build_id ? build_id_to_hex(mapping->build_id, mapping->build_id_size) : NULL;
    MappedFile file = {mapping->pid, mapping->address, mapping->path, build_id,
                       has_build_id ? 0 : mapping->inode};
    address_space_map(process->space, records->tasks->profile->modules, &file, mapping->size,
                      mapping->offset);
}

static void take_loss(KernelRecords *records, const LostRecord *loss, int cpu)
{
    records->lost_records += loss->count;
    /* Its switches may be among the losses, so the gap is not known to be its CPU time. */
    Thread *thread = thread_by_id(records, records->running[cpu]);
    if (thread)
        thread->meter.state = METER_OFF_CPU;
}

static UnwindResult unwind_sample(KernelRecords *records, Process *process,
                                  const SampleRecord *sample)
{
    if (sample->abi == PERF_SAMPLE_REGS_ABI_NONE)
        return (UnwindResult){0, UNWIND_NO_RULE};
    if (process->losses_seen != records->lost_records) {
        process->losses_seen = records->lost_records;
        address_space_read(process->space, records->tasks->profile->modules, process->id.id);
    }

    Registers registers;
    arch_registers_from_perf(sample->registers, &registers);
    StackReader stack = {.bytes = sample->stack, .start = registers.value[ARCH_STACK_POINTER]};
    if (sample->stack_room > 0 && sample->abi == PERF_SAMPLE_REGS_ABI_64)
        memcpy(&stack.size, sample->stack + sample->stack_room, sizeof stack.size);
    records->unwinder.context = process->space;
    return unwind_stack(&records->unwinder, &registers, &stack, records->frames,
                        UNWIND_FRAME_LIMIT);
}

static void take_sample(KernelRecords *records, const PerfRecord *record, Thread *thread)
{
    Profile *profile = records->tasks->profile;
    int64_t time_ns = (int64_t)record->stamp.time_ns;
    Sample sample = {
        .thread_id = thread->row.id,
        .trail = thread->trail,
        .time_ns = time_ns,
        .cpu_ns = meter_sample(&thread->meter, &records->clocks, record->stamp.stream_id, time_ns),
        .frames = records->frames,
        .in_kernel =
            (record->header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL,
    };
    profile_add_unsampled(profile, thread->row.id, time_ns, meter_take_missed(&thread->meter));
    if (!profile_covers(profile, time_ns))
        return;
    sample.unwound = unwind_sample(records, thread->process, (const void *)record->header);
    profile_add_sample(profile, &sample);
}

/* A record of what the running thread does. */
static void take_activity(KernelRecords *records, const PerfRecord *record)
{
    const struct perf_event_header *header = record->header;
    PerfStamp stamp = record->stamp;
    int64_t time_ns = (int64_t)stamp.time_ns;
    Thread *thread = thread_by_id(records, stamp.tid);
    /* Without a loss, an unknown thread is one in its last moments, after its exit record. */
    if (!thread && records->lost_records > 0 && header->type == PERF_RECORD_SAMPLE && stamp.tid > 0)
        thread = kernel_records_discover(records, stamp.pid, stamp.tid, time_ns);
    if (!thread)
        return;

    records->running[record->cpu] = stamp.tid;
    if (header->type == PERF_RECORD_SAMPLE) {
        take_sample(records, record, thread);
    } else if (header->type == PERF_RECORD_SWITCH &&
               !(header->misc & PERF_RECORD_MISC_SWITCH_OUT)) {
        meter_switch_in(&thread->meter, stamp.stream_id, time_ns);
    } else {
        records->running[record->cpu] = 0;
        meter_switch_out(&thread->meter, &records->clocks, stamp.stream_id, time_ns);
        if (header->type == PERF_RECORD_EXIT)
            tasks_end_thread(records->tasks, thread, time_ns);
    }
}

void kernel_records_take(void *context, const PerfRecord *record)
{
    KernelRecords *records = context;
    const void *body = record->header;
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
        take_loss(records, body, record->cpu);
        break;
    case PERF_RECORD_THROTTLE:
        profile_warn(records->tasks->profile, "throttled",
                     "The kernel paused sampling at times, to keep below "
                     "kernel.perf_event_max_sample_rate; that time is under " STORE_NOT_SAMPLED
                     ". Lower -F.");
        break;
    default:
        break;
    }
}
