#include "import/perf/replay.h"

#include "record/clock.h"

/* The recording's ids mean nothing here, so they get a namespace, and /proc is never asked. */
#define RECORDED(number) ((TaskId){UINT32_MAX, (number)})

/* Where whole CPUs are sampled, a thread is seen to run on after the record of its exit. */
#define LAST_MOMENTS_NS (100 * NS_PER_MS)

/* A later time is damage, and a result could not hold the sums of threads' lives. */
#define LONGEST_RECORDING_NS (NS_PER_SECOND * 3600 * 24 * 365)

/* What perf calls the child that is to run its command. */
#define WAITING_CHILD "perf-exec"

typedef struct {
    pid_t tid;
    uint32_t thread_id;
    int64_t time_ns;
} Exit;

Replay *replay_new(Profile *profile, const PerfHeader *header, const Origin *origin)
{
    Replay *replay = g_new(Replay, 1);
    *replay = (Replay){profile, binaries_new(profile->modules, header, origin), weights_new(header),
                       recorded_kernel_new(header, modules_kernel_symbols(profile->modules))};
    replay->frames = perf_frames_new(profile->modules, replay->kernel);
    const struct perf_event_attr *first = &((const FileEvent *)header->events->pdata[0])->attr;
    replay->generated = generated_code_new(profile, origin,
                                           first->use_clockid && first->clockid == CLOCK_MONOTONIC);
    bool has_switches = false;
    for (guint i = 0; i < header->events->len; i++)
        has_switches |= ((const FileEvent *)header->events->pdata[i])->attr.context_switch;
    tasks_init(&replay->tasks, profile);
    tasks_begin(&replay->tasks, (Analyses){0}, has_switches);
    return replay;
}

void replay_free(Replay *replay)
{
    g_queue_clear_full(&replay->exits, g_free);
    tasks_deinit(&replay->tasks);
    perf_frames_free(replay->frames);
    generated_code_free(replay->generated);
    recorded_kernel_free(replay->kernel);
    weights_free(replay->weights);
    binaries_free(replay->binaries);
    g_free(replay);
}

static void set_state(Replay *replay, Thread *thread, LifeState state)
{
    if (replay->tasks.sees_switches && thread->life.state != state && !thread->has_exited)
        tasks_set_state(&replay->tasks, thread, state, replay->now_ns);
}

static Process *start_process(Replay *replay, pid_t pid, const Process *parent, AddressSpace *space,
                              const char *name)
{
    Process *process =
        tasks_start_process(&replay->tasks, RECORDED(pid), parent, name, replay->now_ns);
    process->space = space;
    return process;
}

/* One whose start was not seen is made up, under `name` if that is not NULL. */
static Thread *find_thread(Replay *replay, pid_t pid, pid_t tid, const char *name)
{
    Tasks *tasks = &replay->tasks;
    Thread *thread = tasks_thread(tasks, RECORDED(tid));
    if (thread && thread->process->id.id == pid)
        return thread;
    Process *process = tasks_process(tasks, RECORDED(pid))
                           ?: start_process(replay, pid, NULL, address_space_new(NULL),
                                            name
                                                ?: pid < 0 ? STORE_EXITED
                                                           : "[unknown]");
    thread = tasks_start_thread(tasks, process, tid, 0, name ?: process->name, replay->now_ns);
    set_state(replay, thread, LIFE_BLOCKED);
    return thread;
}

static void end_exited_threads(Replay *replay, int64_t before_ns)
{
    for (Exit *exit = NULL;
         (exit = g_queue_peek_head(&replay->exits)) && exit->time_ns < before_ns;) {
        Thread *thread = tasks_thread(&replay->tasks, RECORDED(exit->tid));
        if (thread && thread->row.id == exit->thread_id)
            tasks_end_thread(&replay->tasks, thread, exit->time_ns);
        g_free(g_queue_pop_head(&replay->exits));
    }
}

static void take_exit(Replay *replay, pid_t tid)
{
    Thread *thread = tasks_thread(&replay->tasks, RECORDED(tid));
    if (!thread || thread->has_exited)
        return;
    thread->has_exited = true;
    Exit exit = {tid, thread->row.id, replay->now_ns};
    g_queue_push_tail(&replay->exits, g_memdup2(&exit, sizeof exit));
}

static void take_task(Replay *replay, const FileRecord *record, Cursor *body)
{
    struct {
        int32_t pid, parent_pid, tid, parent_tid;
    } task;
    cursor_copy(body, &task, sizeof task);
    if (record->type == PERF_RECORD_EXIT) {
        take_exit(replay, task.tid);
        return;
    }
    /* perf makes up forks for what was running before it, and then tells of their mappings. */
    const Thread *parent = tasks_thread(&replay->tasks, RECORDED(task.parent_tid));
    if (!parent || (record->misc & PERF_RECORD_MISC_FORK_EXEC))
        return;
    replay->notes.has_fork |= replay->now_ns > 0;
    char name[TASK_NAME_SIZE];
    memcpy(name, parent->name, sizeof name);
    uint32_t creator_id = parent->row.id;
    Process *process = parent->process;
    if (task.pid != process->id.id) {
        generated_code_begin(replay->generated, task.pid, process->id.id);
        process = start_process(replay, task.pid, process, address_space_new(process->space), name);
    }
    tasks_start_thread(&replay->tasks, process, task.tid, creator_id, name, replay->now_ns);
}

static void take_exec(Replay *replay, pid_t pid, pid_t tid, const char *name)
{
    Tasks *tasks = &replay->tasks;
    Thread *thread = tasks_thread(tasks, RECORDED(tid));
    uint32_t creator_id = thread ? thread->row.id : 0;
    generated_code_begin(replay->generated, pid, 0);
    Process *process = start_process(replay, pid, tasks_process(tasks, RECORDED(pid)),
                                     address_space_new(NULL), name);
    thread = tasks_start_thread(tasks, process, tid, creator_id, name, replay->now_ns);
    set_state(replay, thread, LIFE_RUNNING);
    if (!replay->notes.has_exec && replay->notes.samples == 0)
        g_strlcpy(replay->notes.program, name, TASK_NAME_SIZE);
    replay->notes.has_exec = true;
}

static void take_name(Replay *replay, uint16_t misc, Cursor *body)
{
    pid_t pid = (pid_t)cursor_signed(body, 4), tid = (pid_t)cursor_signed(body, 4);
    const char *name = cursor_string(body);
    if (name && (misc & PERF_RECORD_MISC_COMM_EXEC))
        take_exec(replay, pid, tid, name);
    else if (name && !g_str_equal(name, WAITING_CHILD))
        tasks_rename(&replay->tasks, find_thread(replay, pid, tid, name), name);
}

static void take_mapping(Replay *replay, const FileRecord *record, Cursor *body)
{
    struct {
        int32_t pid, tid;
        uint64_t address, size, offset;
    } mapping;
    union {
        struct {
            uint64_t device, inode, generation, protection_and_flags;
        };
        struct {
            uint8_t id_size, reserved[3], id[BUILD_ID_BYTES];
        };
    } identity = {0};
    cursor_copy(body, &mapping, sizeof mapping);
    if (record->type == PERF_RECORD_MMAP2)
        cursor_copy(body, &identity, sizeof identity);
    MappedFile file = {.address = mapping.address, .path = cursor_string(body)};
    replay->notes.lacks_mappings |= record->misc & PERF_RECORD_MISC_PROC_MAP_PARSE_TIMEOUT;
    bool has_id = record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID;
    g_autofree char *build_id =
        has_id && identity.id_size > 0
            ? build_id_to_hex(identity.id, MIN(identity.id_size, BUILD_ID_BYTES))
            : NULL;
    file.build_id = build_id;
    file.inode = has_id ? 0 : identity.inode;
    uint64_t size = MIN(mapping.size, UINT64_MAX - mapping.address);
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (body->failed || mode > PERF_RECORD_MISC_USER)
        return;
    if (mode == PERF_RECORD_MISC_KERNEL) {
        recorded_kernel_map(replay->kernel, &file, size, mapping.offset);
        return;
    }
    const Process *process = tasks_process(&replay->tasks, RECORDED(mapping.pid))
                                 ?: find_thread(replay, mapping.pid, mapping.pid, NULL)->process;
    if (size == 0)
        return;
    generated_code_note_mapping(replay->generated, mapping.pid, file.path);
    if (record->misc & PERF_RECORD_MISC_MMAP_DATA)
        address_space_map_data(process->space, &(MappedFile){.address = file.address, .path = ""},
                               size);
    else
        address_space_map_module(
            process->space,
            binaries_find(replay->binaries, &file, has_id ? 0 : identity.generation), file.address,
            size, mapping.offset);
}

static void take_switch(Replay *replay, uint16_t misc, const PerfFields *fields)
{
    Thread *thread = tasks_thread(&replay->tasks, RECORDED(fields->tid));
    if (thread)
        set_state(replay, thread,
                  !(misc & PERF_RECORD_MISC_SWITCH_OUT)        ? LIFE_RUNNING
                  : misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? LIFE_READY
                                                               : LIFE_BLOCKED);
}

static void add_counts(Replay *replay, Thread *thread, Sample *sample, const Weighed *weighed)
{
    Profile *profile = replay->profile;
    sample->trail = thread->trail;
    for (size_t i = 0; i < weighed->count_count; i++) {
        StoreCounterSample counted = weighed->counts[i];
        counted.time_ns = profile_time(profile, sample->time_ns);
        counted.thread_id = thread->row.id;
        counted.stack_id = profile_sample_stack(profile, sample);
        g_array_append_val(profile->batch->counter_samples, counted);
    }
}

static const char *take_sample(Replay *replay, uint16_t misc, const PerfFields *fields)
{
    ReplayNotes *notes = &replay->notes;
    Weighed weighed;
    if (!weights_weigh(replay->weights, fields, &weighed))
        return "a sample has an impossible period";
    bool is_idle = fields->pid == 0 && fields->tid == 0;
    notes->idle_ns += is_idle ? weighed.cpu_ns : 0;
    if (is_idle || (weighed.cpu_ns == 0 && weighed.count_count == 0))
        return NULL;

    Thread *thread = find_thread(replay, fields->pid, fields->tid, NULL);
    Sample sample = {.time_ns = replay->now_ns, .cpu_ns = weighed.cpu_ns};
    bool skips_caller =
        perf_frames_read(replay->frames, thread->process->space, misc, fields, &sample);
    generated_code_locate(replay->generated, fields->pid, (CodeLocation *)sample.frames,
                          sample.unwound.count, fields->time_ns);
    add_counts(replay, thread, &sample, &weighed);
    if (!*notes->program)
        g_strlcpy(notes->program, thread->process->name, TASK_NAME_SIZE);
    notes->samples++;
    notes->has_unknown_registers |= fields->register_abi > PERF_SAMPLE_REGS_ABI_64;
    if (weighed.cpu_ns == 0)
        return NULL;
    notes->timed_samples++;
    notes->skipping_samples += skips_caller;
    notes->foreign_samples += (misc & PERF_RECORD_MISC_CPUMODE_MASK) > PERF_RECORD_MISC_USER;
    set_state(replay, thread, LIFE_RUNNING);
    tasks_add_sample(&replay->tasks, thread, &sample);
    return NULL;
}

static void add_losses(int64_t *sum, Cursor *body)
{
    uint64_t count = cursor_unsigned(body, 8);
    *sum = (int64_t)MIN((uint64_t)*sum + MIN(count, UINT32_MAX), (uint64_t)INT64_MAX / 4);
}

static void advance(Replay *replay, int64_t time_ns)
{
    if (replay->now_ns == 0)
        replay->profile->start_ns = time_ns;
    replay->notes.late_records += time_ns > 0 && time_ns < replay->now_ns - NS_PER_MS;
    replay->now_ns = MAX(replay->now_ns, time_ns);
    end_exited_threads(replay, replay->now_ns - LAST_MOMENTS_NS);
}

const char *replay_take(Replay *replay, const FileRecord *record, const PerfFields *fields)
{
    Cursor body = {record->body};
    advance(replay, fields->time_ns);
    if (replay->now_ns - replay->profile->start_ns > LONGEST_RECORDING_NS)
        return "a record is over a year later than the first";
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        return take_sample(replay, record->misc, fields);
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        take_mapping(replay, record, &body);
        break;
    case PERF_RECORD_COMM:
        take_name(replay, record->misc, &body);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        take_task(replay, record, &body);
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        take_switch(replay, record->misc, fields);
        break;
    case PERF_RECORD_LOST:
        cursor_take(&body, 8); /* an event's id */
        add_losses(&replay->notes.lost_records, &body);
        break;
    case PERF_RECORD_LOST_SAMPLES:
        if (!(record->misc & MISC_FILTERED_BY_BPF)) /* as the user asked, with --filter */
            add_losses(&replay->notes.lost_samples, &body);
        break;
    default:
        replay->notes.was_throttled |= record->type == PERF_RECORD_THROTTLE;
        replay->notes.has_deferred_chains |= record->type == RECORD_CALLCHAIN_DEFERRED;
    }
    return body.failed ? "a record is too short for its type" : NULL;
}

void replay_settle(Replay *replay, bool last)
{
    if (last)
        end_exited_threads(replay, INT64_MAX);
    tasks_settle(&replay->tasks, replay->now_ns, last);
}
