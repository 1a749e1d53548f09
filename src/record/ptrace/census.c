#include "record/ptrace/census.h"

#include "record/clock.h"
#include "record/procfs.h"

/* A child that is about to call exec, or to ask to be traced, does so long before this. */
#define FORK_GRACE_NS (5 * NS_PER_MS)

static void strand_free(void *data)
{
    task_files_close(&((Strand *)data)->files);
    g_free(data);
}

static void subject_free(void *data)
{
    Subject *subject = data;
    hold_abandon(&subject->hold);
    g_ptr_array_unref(subject->strands);
    g_free(subject);
}

void census_init(Census *census, Tasks *tasks, bool is_beside_agent, bool insists)
{
    *census = (Census){tasks, trait_reader_new(tasks->profile->modules), is_beside_agent, insists,
                       .subjects = g_hash_table_new_full(NULL, NULL, NULL, subject_free)};
}

void census_deinit(Census *census)
{
    g_hash_table_unref(census->subjects);
    trait_reader_free(census->reader);
}

Subject *census_add(Census *census, pid_t pid)
{
    Subject *subject = g_hash_table_lookup(census->subjects, GINT_TO_POINTER(pid));
    if (!subject) {
        subject = g_new(Subject, 1);
        *subject = (Subject){.pid = pid, .strands = g_ptr_array_new_with_free_func(strand_free)};
        g_hash_table_insert(census->subjects, GINT_TO_POINTER(pid), subject);
    }
    return subject;
}

static Process *process_of(const Census *census, const Subject *subject)
{
    Process *process = tasks_process(census->tasks, (TaskId){.id = subject->pid});
    return process && process->row.id == subject->row_id ? process : NULL;
}

Thread *census_thread(const Census *census, const Subject *subject, const Strand *strand)
{
    Thread *thread = tasks_thread(census->tasks, (TaskId){.id = strand->files.tid});
    return thread && thread->process->row.id == subject->row_id ? thread : NULL;
}

int64_t census_take_time(Thread *thread, const Strand *strand)
{
    int64_t used_ns = MAX(strand->clocks.running_ns - thread->clock_ns, 0);
    thread->clock_ns += used_ns;
    thread->process->counted_ns += used_ns;
    return used_ns;
}

static void settle_strand(Census *census, const Subject *subject, const Strand *strand,
                          int64_t now_ns)
{
    Thread *thread = census_thread(census, subject, strand);
    if (!thread)
        return;
    tasks_add_unsampled(census->tasks, thread, now_ns, census_take_time(thread, strand));
    tasks_take_ready_clock(census->tasks, thread, strand->clocks.ready_ns);
}

void census_end_strand(Census *census, Subject *subject, guint index, int64_t now_ns)
{
    const Strand *strand = subject->strands->pdata[index];
    settle_strand(census, subject, strand, now_ns);
    Thread *thread = census_thread(census, subject, strand);
    if (thread)
        tasks_end_thread(census->tasks, thread, now_ns);
    g_ptr_array_remove_index(subject->strands, index);
}

static void end_strands(Census *census, Subject *subject, int64_t now_ns)
{
    while (subject->strands->len > 0)
        census_end_strand(census, subject, subject->strands->len - 1, now_ns);
}

static void set_fate(Census *census, Subject *subject, Fate fate, const char *name)
{
    subject->fate = fate;
    if (census->fates[fate].count++ == 0)
        g_strlcpy(census->fates[fate].example, name, TASK_NAME_SIZE);
}

void census_give_up(Census *census, Subject *subject, Fate fate, const char *name, int64_t now_ns)
{
    end_strands(census, subject, now_ns);
    set_fate(census, subject, fate, name);
}

/* `before` is the thread's clock as some earlier program of the process left it. */
static void start_strand(Census *census, Subject *subject, pid_t tid, TaskClocks before,
                         int64_t now_ns)
{
    Strand strand = {
        .files = task_files_of(subject->pid, tid), .sampled_turn = -1, .was_runnable = true};
    TaskState state;
    bool is_alive = task_files_state(&strand.files, &state) && !state.has_exited &&
                    task_files_clocks(&strand.files, &strand.clocks);
    task_files_close(&strand.files);
    if (!is_alive)
        return;
    if (census->is_attaching)
        before = strand.clocks;
    int64_t age_ns = MAX(strand.clocks.running_ns - before.running_ns, 0) +
                     MAX(strand.clocks.ready_ns - before.ready_ns, 0);
    Process *process = process_of(census, subject);
    const Thread *first = g_queue_peek_head(&process->threads);
    int64_t earliest_ns = profile_clock_time(census->tasks->profile, process->row.start_ns);
    Thread *thread = tasks_start_thread(census->tasks, process, tid, first ? first->row.id : 0,
                                        state.name, MAX(now_ns - age_ns, earliest_ns));
    thread->clock_ns = before.running_ns;
    thread->life.ready_clock_ns = before.ready_ns;
    settle_strand(census, subject, &strand, now_ns);
    g_ptr_array_add(subject->strands, g_memdup2(&strand, sizeof strand));
}

static const Process *parent_of(const Census *census, pid_t pid)
{
    g_autofree char *parent = procfs_status_field(pid, "PPid");
    return parent ? tasks_process(census->tasks, (TaskId){.id = (pid_t)strtol(parent, NULL, 10)})
                  : NULL;
}

/* It takes the place of the program that the process ran before, which the agent may have had. */
static void enrol(Census *census, Subject *subject, pid_t tid, const TaskState *state,
                  int64_t now_ns)
{
    TaskId id = {.id = subject->pid};
    const Thread *earlier = tasks_thread(census->tasks, id);
    TaskClocks before = {earlier ? earlier->clock_ns : 0,
                         earlier ? earlier->life.ready_clock_ns : 0};
    SchedulerTimes times = procfs_scheduler_times(subject->pid, tid);
    int64_t age_ns = earlier || census->is_attaching ? 0 : times.running_ns + times.ready_ns;
    int64_t start_ns = now_ns - MAX(age_ns, 0);
    Process *process = tasks_start_process(
        census->tasks, id, tasks_process(census->tasks, id) ?: parent_of(census, subject->pid),
        state->name, start_ns);
    if (!census->is_attaching && !state->is_mere_fork)
        jit_process_begin(process->jit, NULL, start_ns);
    process->space = address_space_new(NULL);
    subject->row_id = process->row.id;
    subject->mappings_read_ns = 0;
    g_ptr_array_set_size(subject->strands, 0);
    start_strand(census, subject, tid, before, now_ns);
    /* A process ends only with its last thread. */
    if (subject->strands->len == 0)
        tasks_end_thread(census->tasks,
                         tasks_start_thread(census->tasks, process, tid, 0, state->name, now_ns),
                         now_ns);
}

static Fate decide(Census *census, Subject *subject, pid_t tid, const TaskState *state)
{
    if (state->is_private)
        return FATE_PRIVATE;
    Traits traits = trait_reader_read(census->reader, tid, state);
    subject->traces = traits.traces;
    subject->is_go = traits.is_go;
    if (census->is_beside_agent && traits.has_agent)
        return FATE_AGENTS;
    if (census->insists)
        return FATE_SAMPLED;
    if (traits.traces || subject->is_under_tracer)
        return FATE_TRACES;
    /* Go's own signals cut its system calls short all the time. */
    return stop_can_be_mended || traits.is_go ? FATE_SAMPLED : FATE_UNMENDABLE;
}

static bool start_new_strands(Census *census, Subject *subject, const GArray *tids, int64_t now_ns)
{
    guint before = subject->strands->len;
    for (guint i = 0; i < tids->len && process_of(census, subject); i++) {
        pid_t tid = g_array_index(tids, pid_t, i);
        const Thread *known = tasks_thread(census->tasks, (TaskId){.id = tid});
        if (!known || known->process->row.id != subject->row_id)
            start_strand(census, subject, tid, (TaskClocks){0}, now_ns);
    }
    return subject->strands->len != before;
}

static pid_t find_live_thread(pid_t pid, const GArray *tids, TaskState *state)
{
    for (guint i = 0; i < tids->len; i++)
        if (task_state_of(pid, g_array_index(tids, pid_t, i), state) && !state->has_exited)
            return g_array_index(tids, pid_t, i);
    return 0;
}

static bool is_in_grace(const Census *census, const Subject *subject, const TaskState *state)
{
    return state->is_mere_fork && state->threads == 1 && !census->is_attaching &&
           procfs_scheduler_times(subject->pid, subject->pid).running_ns < FORK_GRACE_NS;
}

/* Returns whether anything about it has changed. */
static bool review(Census *census, Subject *subject, int64_t now_ns)
{
    TaskState state;
    g_autoptr(GArray) tids = procfs_threads(subject->pid);
    pid_t tid = find_live_thread(subject->pid, tids, &state);
    if (tid == 0) {
        end_strands(census, subject, now_ns);
        g_hash_table_remove(census->subjects, GINT_TO_POINTER(subject->pid));
        return true;
    }
    if (subject->fate == FATE_EARLIER || subject->hold.tid != 0 || !state.is_settled)
        return false;
    subject->threads = state.threads;
    bool is_new = !program_mark_equal(subject->mark, state.mark) ||
                  (subject->fate == FATE_SAMPLED && !process_of(census, subject));
    if (is_new && is_in_grace(census, subject, &state))
        return false;
    if (is_new) {
        Fate fate = decide(census, subject, tid, &state);
        subject->mark = state.mark;
        for (guint i = 0; i < subject->strands->len; i++)
            settle_strand(census, subject, subject->strands->pdata[i], now_ns);
        if (fate == FATE_SAMPLED)
            enrol(census, subject, tid, &state, now_ns);
        else
            end_strands(census, subject, now_ns);
        set_fate(census, subject, fate, state.name);
    }
    return (subject->fate == FATE_SAMPLED && start_new_strands(census, subject, tids, now_ns)) ||
           is_new;
}

static void add_children(Census *census, const Subject *parent, GQueue *to_review)
{
    g_autoptr(GArray) children = procfs_children(parent->pid);
    for (guint i = 0; i < children->len; i++) {
        pid_t pid = g_array_index(children, pid_t, i);
        if (g_hash_table_contains(census->subjects, GINT_TO_POINTER(pid)))
            continue;
        Subject *child = census_add(census, pid);
        child->is_under_tracer = parent->traces || parent->is_under_tracer;
        child->fate = census->is_attaching ? FATE_EARLIER : FATE_UNDECIDED;
        g_queue_push_tail(to_review, GINT_TO_POINTER(pid));
    }
}

bool census_take(Census *census, int64_t now_ns)
{
    bool has_changed = false;
    GQueue to_review = G_QUEUE_INIT;
    GHashTableIter subjects;
    g_hash_table_iter_init(&subjects, census->subjects);
    for (void *pid = NULL; g_hash_table_iter_next(&subjects, &pid, NULL);)
        g_queue_push_tail(&to_review, pid);
    for (void *pid = NULL; (pid = g_queue_pop_head(&to_review));) {
        has_changed |= review(census, g_hash_table_lookup(census->subjects, pid), now_ns);
        const Subject *subject = g_hash_table_lookup(census->subjects, pid);
        if (subject && subject->fate != FATE_EARLIER)
            add_children(census, subject, &to_review);
    }
    return has_changed;
}

void census_close(Census *census, int64_t now_ns)
{
    census_take(census, now_ns);
    GHashTableIter subjects;
    g_hash_table_iter_init(&subjects, census->subjects);
    for (Subject *subject = NULL; g_hash_table_iter_next(&subjects, NULL, (void **)&subject);)
        for (guint i = 0; i < subject->strands->len; i++)
            settle_strand(census, subject, subject->strands->pdata[i], now_ns);
}
