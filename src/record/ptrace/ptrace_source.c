#include "record/ptrace/ptrace_source.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include "record/clock.h"
#include "record/ptrace/census.h"
#include "record/ptrace/live_stack.h"
#include "record/ptrace/verdicts.h"

#define SHORTEST_CENSUS_REST_NS NS_PER_MS
#define LONGEST_CENSUS_REST_NS (8 * NS_PER_MS)
#define LONGEST_IDLE_REST_NS (4 * NS_PER_MS)
#define IDLE_REST_PER_THREAD_NS (NS_PER_MS / 5)
#define MAPPINGS_LIFETIME_NS (100 * NS_PER_MS)
#define ANSWER_TO_CALL_NS NS_PER_SECOND
#define PATIENCE_TO_LEAVE_NS (200 * NS_PER_MS)
#define LONG_HOLD_NS (20 * NS_PER_MS)

/* A thread on another CPU stops sooner than Dwell could sleep and be woken. */
#define SPIN_NS 40000

enum {
    /* Reading /proc rests this many times as long as it took, and a deep stack's thread too. */
    REST_FOR_READING = 20,
    REST_FOR_UNWINDING = 4,
    MOST_PASSES = 8,
    MOST_DOUBLINGS = 16,
    FEW_PROCESSES = 8,
    FEW_THREADS = 64, /* the files of so many stay open while they are idle */
};

struct PtraceSource {
    Census census;
    LiveStack *stack;
    Toll toll;
    int64_t period_ns;
    pid_t child;
    int64_t wanted_until_ns;
    int64_t census_due_ns;
    int64_t census_rest_ns;
    int64_t census_earliest_ns;
};

const char *ptrace_source_denial(void)
{
    return hold_denial();
}

PtraceSource *ptrace_source_new(Tasks *tasks, PtraceRole role, int64_t period_ns)
{
    PtraceSource *source = g_new(PtraceSource, 1);
    *source = (PtraceSource){.stack = live_stack_new(),
                             .period_ns = period_ns,
                             .wanted_until_ns = role == PTRACE_BESIDE_AGENT ? 0 : INT64_MAX};
    census_init(&source->census, tasks, role == PTRACE_BESIDE_AGENT, role == PTRACE_AS_ASKED);
    return source;
}

void ptrace_source_free(PtraceSource *source)
{
    census_deinit(&source->census);
    for (int64_t end_ns = clock_now_ns() + PATIENCE_TO_LEAVE_NS;
         holds_tend() && clock_now_ns() < end_ns;)
        g_usleep(G_TIME_SPAN_MILLISECOND / 10);
    g_free(source->stack);
    g_free(source);
}

void ptrace_source_release_stragglers(void)
{
    holds_tend();
}

void ptrace_source_follow_child(PtraceSource *source, pid_t pid)
{
    source->child = pid;
    census_add(&source->census, pid);
}

bool ptrace_source_attach(PtraceSource *source, pid_t pid, GError **error)
{
    /* It takes the same permission as tracing, and disturbs nothing. */
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", pid);
    int memory = open(path, O_RDONLY | O_CLOEXEC);
    if (memory < 0 && errno != ESRCH) {
        verdicts_explain_refusal(pid, errno, error);
        return false;
    }
    if (memory >= 0)
        close(memory);
    Census *census = &source->census;
    census_add(census, pid);
    census->is_attaching = true;
    census_take(census, clock_now_ns());
    census->is_attaching = false;
    return verdicts_check_attach(census, pid, error);
}

void ptrace_source_call(PtraceSource *source, int64_t now_ns)
{
    source->wanted_until_ns = MAX(source->wanted_until_ns, now_ns + ANSWER_TO_CALL_NS);
    source->census_due_ns = source->census_earliest_ns;
    source->census_rest_ns = 0;
}

static void take_census(PtraceSource *source, int64_t now_ns)
{
    Census *census = &source->census;
    /* The agent knows of processes whose parents have gone. */
    GHashTableIter processes;
    g_hash_table_iter_init(&processes, census->tasks->processes);
    for (Process *process = NULL;
         census->is_beside_agent && g_hash_table_iter_next(&processes, NULL, (void **)&process);)
        if (process->id.namespace == 0 && !process->is_exiting && process->missed_since_ns == 0)
            census_add(census, process->id.id);

    int64_t cpu_before_ns = clock_thread_cpu_ns();
    int64_t rest_ns = census_take(census, now_ns) ? 0 : 2 * source->census_rest_ns;
    source->census_rest_ns = CLAMP(rest_ns, SHORTEST_CENSUS_REST_NS, LONGEST_CENSUS_REST_NS);
    source->census_earliest_ns =
        now_ns + REST_FOR_READING * (clock_thread_cpu_ns() - cpu_before_ns);
    source->census_earliest_ns = MIN(source->census_earliest_ns, now_ns + ANSWER_TO_CALL_NS / 4);
    source->census_due_ns = MAX(now_ns + source->census_rest_ns, source->census_earliest_ns);
}

static void update_mappings(PtraceSource *source, Subject *subject, const Thread *thread,
                            const TaskState *state, int64_t now_ns)
{
    int64_t age_ns = now_ns - subject->mappings_read_ns;
    if (age_ns < REST_FOR_READING * subject->mappings_cost_ns ||
        (state->mapped_bytes == subject->mapped_bytes && age_ns < MAPPINGS_LIFETIME_NS))
        return;
    Modules *modules = source->census.tasks->profile->modules;
    uint32_t known = modules_count(modules);
    int64_t cpu_before_ns = clock_thread_cpu_ns();
    address_space_read(thread->process->space, modules, thread->id.id);
    /* A new file is opened only once. */
    subject->mappings_cost_ns =
        modules_count(modules) == known ? clock_thread_cpu_ns() - cpu_before_ns : 0;
    subject->mapped_bytes = state->mapped_bytes;
    subject->mappings_read_ns = now_ns;
}

/* At random within a period, so that samples keep no step with the program's own timers. */
static void rest_for_period(const PtraceSource *source, Strand *strand, int64_t from_ns)
{
    strand->rest_ns = source->period_ns;
    strand->due_ns =
        from_ns + ((int64_t)((double)source->period_ns * g_random_double_range(0.75, 1.2))
                   << MIN(strand->restarts, MOST_DOUBLINGS));
}

static void rest_while_idle(const PtraceSource *source, const Subject *subject, Strand *strand,
                            int64_t now_ns)
{
    int64_t longest_ns = MAX(LONGEST_IDLE_REST_NS, subject->strands->len * IDLE_REST_PER_THREAD_NS);
    strand->rest_ns = MAX(MIN(2 * strand->rest_ns, longest_ns), source->period_ns);
    /* Idle threads fall due together, so that one wake-up serves them all. */
    strand->due_ns = (now_ns / strand->rest_ns + 1) * strand->rest_ns;
    if (subject->strands->len > FEW_THREADS ||
        g_hash_table_size(source->census.subjects) > FEW_PROCESSES)
        task_files_close(&strand->files);
}

/* A thread that was found in line for a CPU, where it gave way, did not spend its time there. That
 * time goes to its next sample, unless none comes. */
static void pass_over(Tasks *tasks, Thread *thread, Strand *strand, int64_t now_ns)
{
    if (++strand->passes % MOST_PASSES == 0)
        tasks_add_unsampled(tasks, thread, now_ns, census_take_time(thread, strand));
}

/* The held strand's thread has stopped. */
static void take_sample(PtraceSource *source, Subject *subject, Strand *strand)
{
    Tasks *tasks = source->census.tasks;
    Thread *thread = census_thread(&source->census, subject, strand);
    Sample sample = {.time_ns = clock_now_ns()};
    int64_t turns_before = strand->clocks.turns;
    CodeLocation *frames = NULL;
    Stop stop;
    bool is_good = thread && subject->hold.tid == strand->files.tid &&
                   stop_read(strand->files.tid, &stop) && stop.place != STOP_NOWHERE &&
                   task_files_clocks(&strand->files, &strand->clocks) &&
                   (stop.place == STOP_AT_WORK || strand->clocks.turns == turns_before);
    if (is_good)
        sample.unwound = live_stack_unwind(source->stack, thread, &stop, &frames);
    int64_t walk_ns = clock_now_ns() - sample.time_ns;
    Mending mending = hold_release(&subject->hold);

    toll_add(&source->toll, sample.time_ns + walk_ns - subject->held_since_ns, mending);
    /* A long call that begins anew at every stop would never end. */
    strand->restarts = mending == MENDING_RESTARTS ? strand->restarts + 1 : 0;
    strand->sampled_turn = strand->clocks.turns;
    rest_for_period(source, strand, subject->held_since_ns);
    /* One long walk alone more likely means that Dwell lost its CPU than that the stack is deep. */
    int64_t usual_walk_ns = MIN(walk_ns, strand->walk_ns);
    strand->due_ns = MAX(strand->due_ns, sample.time_ns + (1 + REST_FOR_UNWINDING) * usual_walk_ns);
    strand->walk_ns = is_good ? walk_ns : strand->walk_ns;
    if (is_good && sample.unwound.count > 0) {
        strand->passes = 0;
        jit_process_locate(thread->process->jit, frames, sample.unwound.count, sample.time_ns);
        sample.frames = frames;
        sample.cpu_ns = census_take_time(thread, strand);
        source->toll.sampled_ns += sample.cpu_ns;
        tasks_add_sample(tasks, thread, &sample);
    } else if (thread) {
        pass_over(tasks, thread, strand, sample.time_ns);
    }
}

/* Returns whether the hold is over. */
static bool tend_hold(PtraceSource *source, Subject *subject)
{
    HoldState hold = hold_poll(&subject->hold);
    if (hold == HOLD_STOPPED)
        take_sample(source, subject, subject->strands->pdata[subject->turn]);
    else if (hold == HOLD_PENDING && clock_now_ns() - subject->held_since_ns > LONG_HOLD_NS)
        hold_end_if_vain(&subject->hold);
    return subject->hold.tid == 0;
}

static void begin_hold(PtraceSource *source, Subject *subject, Strand *strand,
                       const TaskState *state)
{
    int64_t now_ns = clock_now_ns();
    int cause = hold_begin(&subject->hold, subject->pid, strand->files.tid,
                           subject->pid == source->child, subject->is_go);
    if (cause != 0) {
        /* So it also is with a thread that has just exited. */
        if (++strand->refusals == MOST_PASSES)
            census_give_up(&source->census, subject, FATE_REFUSED, state->name, now_ns);
        return;
    }
    strand->refusals = 0;
    subject->held_since_ns = now_ns;
    int64_t end_ns = now_ns + (state->cpu == sched_getcpu() ? 0 : SPIN_NS);
    while (!tend_hold(source, subject) && clock_now_ns() < end_ns)
        continue;
}

/* Holds the strand whose turn it is, if it is running. Returns false if it has ended. */
static bool look_at(PtraceSource *source, Subject *subject, Strand *strand, int64_t now_ns)
{
    Tasks *tasks = source->census.tasks;
    Thread *thread = census_thread(&source->census, subject, strand);
    int64_t turns_before = strand->clocks.turns;
    TaskState state;
    if (!thread || !task_files_clocks(&strand->files, &strand->clocks))
        return false;
    if (strand->clocks.turns == turns_before && !strand->was_runnable) {
        rest_while_idle(source, subject, strand, now_ns);
        return true;
    }
    if (!task_files_state(&strand->files, &state) || state.has_exited)
        return false;
    strand->was_runnable = state.is_runnable;
    rest_for_period(source, strand, now_ns);
    bool is_same_program = program_mark_equal(state.mark, subject->mark);
    if (!is_same_program || state.threads != subject->threads)
        source->census_due_ns = source->census_earliest_ns;
    if (!is_same_program || !state.is_runnable || strand->clocks.turns == strand->sampled_turn)
        return true;
    tasks_rename(tasks, thread, state.name);
    if (!tasks_cover(tasks, thread, now_ns)) {
        tasks_add_unsampled(tasks, thread, now_ns, census_take_time(thread, strand));
        return true;
    }
    update_mappings(source, subject, thread, &state, now_ns);
    begin_hold(source, subject, strand, &state);
    return true;
}

/* Gives each strand a turn, until one is slow to stop. Returns when the next is due. */
static int64_t sample_subject(PtraceSource *source, Subject *subject)
{
    GPtrArray *strands = subject->strands;
    if (subject->hold.tid != 0 && !tend_hold(source, subject))
        return INT64_MAX;
    int64_t now_ns = clock_now_ns();
    for (guint left = strands->len; left > 0 && strands->len > 0; left--) {
        subject->turn = (subject->turn + 1) % strands->len;
        Strand *strand = strands->pdata[subject->turn];
        if (strand->due_ns <= now_ns + source->period_ns / 8 &&
            !look_at(source, subject, strand, now_ns))
            census_end_strand(&source->census, subject, subject->turn, now_ns);
        if (subject->hold.tid != 0)
            return INT64_MAX;
    }
    int64_t due_ns = INT64_MAX;
    for (guint i = 0; i < strands->len; i++)
        due_ns = MIN(due_ns, ((Strand *)strands->pdata[i])->due_ns);
    return due_ns;
}

int64_t ptrace_source_sample(PtraceSource *source, int64_t now_ns)
{
    holds_tend();
    if (now_ns >= MIN(source->wanted_until_ns, source->census.tasks->profile->end_ns))
        return INT64_MAX;
    int64_t due_ns = INT64_MAX;
    GHashTableIter subjects;
    g_hash_table_iter_init(&subjects, source->census.subjects);
    bool is_holding = false;
    for (Subject *subject = NULL; g_hash_table_iter_next(&subjects, NULL, (void **)&subject);) {
        int64_t next_ns = sample_subject(source, subject);
        due_ns = MIN(due_ns, next_ns);
        is_holding |= subject->hold.tid != 0;
        if (subject->fate > FATE_UNDECIDED && subject->fate != FATE_AGENTS)
            source->wanted_until_ns = MAX(source->wanted_until_ns, now_ns + ANSWER_TO_CALL_NS);
    }
    /* A thread that is held must not wait for it, if that can be helped. */
    if (now_ns >= source->census_due_ns + (is_holding ? LONGEST_CENSUS_REST_NS : 0)) {
        take_census(source, now_ns);
        return 0;
    }
    return MAX(
        MIN(due_ns, MAX(source->census_due_ns, is_holding ? now_ns + NS_PER_MS : 0)) - now_ns, 0);
}

void ptrace_source_settle(PtraceSource *source, int64_t now_ns, bool last)
{
    if (last && now_ns < source->wanted_until_ns)
        census_close(&source->census, now_ns);
    verdicts_tell(&source->census, &source->toll);
}
