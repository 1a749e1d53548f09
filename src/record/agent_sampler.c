/* The sampler that works from inside: a preloaded library unwinds, and sends finished stacks. */
#include <fcntl.h>
#include <inttypes.h>

#include "arch/arch.h"
#include "record/agent_link.h"
#include "record/agent_records.h"
#include "record/clock.h"
#include "record/sampler.h"

/* A new thread has only its slow timer until the next drain, so while threads are being born,
 * drains come quickly. */
#define SHORTEST_WAIT_NS NS_PER_MS
#define LONGEST_WAIT_NS (10 * NS_PER_MS)

enum {
    TIME_TO_TELL_US = 30 * 1000,
};

typedef struct {
    Sampler base;
    Tasks *tasks;
    AgentLink *link;
    AgentRecords records;
    bool may_pace;
    int64_t wait_ns;
    char **environment;
} AgentSampler;

static char **environment_for(Sampler *base, const char *command)
{
    AgentSampler *self = (AgentSampler *)base;
    const WireTicket *ticket = &self->link->ticket;
    char buffer[PATH_MAX];
    const char *path = preload_search_path(command, buffer);
    PreloadObstacle obstacle = preload_obstacle(ticket, AT_FDCWD, path);
    agent_records_note_obstacle(&self->records, obstacle, path);
    if (obstacle != PRELOAD_POSSIBLE)
        return NULL;
    self->environment = g_new(char *, wire_environment_room(environ, ticket));
    return wire_environment_add(environ, ticket, self->environment);
}

/* Since it spoke, the thread may have become a program without the agent, or another's thread. */
static bool still_has_agent(const AgentSampler *self, const Thread *thread)
{
    uint64_t start = thread->process->channel_address;
    uint64_t size = wire_shared_size(self->link->channel.ring_count);
    g_autofree char *mapping =
        g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, thread->id.id, start,
                        start + ((size + ARCH_PAGE_SIZE - 1) & -ARCH_PAGE_SIZE));
    return g_file_test(mapping, G_FILE_TEST_IS_SYMLINK);
}

/* A thread that gets no pacer keeps its timer. */
static void start_pacer(AgentSampler *self, Thread *thread)
{
    if (thread->pacer >= 0 || thread->refuses_pacer || thread->id.namespace != 0 ||
        thread->process->is_exiting)
        return;
    /* In this order: an exec after the open removes the event, and one before it fails the check.
     */
    thread->pacer =
        perf_event_open_pacer(thread->id.id, self->records.period_ns, WIRE_SAMPLE_SIGNAL);
    if (thread->pacer >= 0 && (perf_event_is_near_limit(thread->pacer) ||
                               !still_has_agent(self, thread) || !perf_event_enable(thread->pacer)))
        thread_close_pacer(thread);
}

static int64_t drain(Sampler *base, int64_t now_ns)
{
    AgentSampler *self = (AgentSampler *)base;
    AgentRecords *records = &self->records;
    records->before_ns = records->now_ns;
    records->now_ns = now_ns;
    agent_link_drain(self->link, agent_records_take, records);

    GArray *new_threads = records->new_threads;
    for (guint i = 0; self->may_pace && i < new_threads->len; i++) {
        Thread *thread = tasks_thread(self->tasks, g_array_index(new_threads, TaskId, i));
        if (thread)
            start_pacer(self, thread);
    }
    self->wait_ns = self->may_pace && new_threads->len > 0
                        ? SHORTEST_WAIT_NS
                        : MIN(self->wait_ns + self->wait_ns / 8, LONGEST_WAIT_NS);
    g_array_set_size(new_threads, 0);
    return self->wait_ns;
}

/* Nothing tells of a process that is killed, so we look. Ids of another namespace cannot be looked
 * up; such a process has ended once it has been exiting in silence for a second. */
static bool has_ended(const AgentSampler *self, const Process *process, bool last)
{
    if (process->id.namespace == 0 && kill(process->id.id, 0) != 0 && errno == ESRCH)
        return true;
    return process->is_exiting &&
           (last || process->last_seen_ns < self->records.now_ns - NS_PER_SECOND);
}

static void settle(Sampler *base, int64_t now_ns, bool last)
{
    AgentSampler *self = (AgentSampler *)base;
    Profile *profile = self->tasks->profile;
    /* A daemon that was forked just now has yet to run, and so to tell of itself. */
    if (last && agent_link_is_in_use(self->link)) {
        g_usleep(TIME_TO_TELL_US);
        drain(base, now_ns);
    }
    g_autoptr(GArray) ended = g_array_new(false, false, sizeof(TaskId));
    GHashTableIter processes;
    g_hash_table_iter_init(&processes, self->tasks->processes);
    for (Process *process = NULL; g_hash_table_iter_next(&processes, NULL, (void **)&process);) {
        if (has_ended(self, process, last))
            g_array_append_val(ended, process->id);
    }
    /* What they sent before they went must come first. */
    uint32_t known = self->tasks->processes_started;
    drain(base, now_ns);
    for (guint i = 0; i < ended->len; i++) {
        Process *process = tasks_process(self->tasks, g_array_index(ended, TaskId, i));
        if (process && process->row.id <= known)
            tasks_end_process(self->tasks, process,
                              process->is_exiting ? process->last_seen_ns : now_ns);
    }

    profile->run.lost_samples = (int64_t)(self->link->channel.shared->lost_samples & INT64_MAX);
    if (self->link->was_damaged)
        profile_warn(profile, "agent-damage",
                     "The program wrote over the agent's memory, so some samples are missing. "
                     "Use --sampler kernel, and look for a wild pointer.");
}

static void free_sampler(Sampler *base)
{
    AgentSampler *self = (AgentSampler *)base;
    agent_records_deinit(&self->records);
    agent_link_free(self->link);
    g_free(self->environment);
    g_free(self);
}

Sampler *agent_sampler_new(Tasks *tasks, const PerfAccess *access, int64_t period_ns,
                           GError **error)
{
    AgentLink *link = agent_link_new(period_ns, error);
    if (!link)
        return NULL;
    StoreRun *run = &tasks->profile->run;
    run->sampler = "agent";
    run->cpu_time_grade = "timer";
    run->sees_kernel = !access->allowed;

    AgentSampler *self = g_new(AgentSampler, 1);
    *self = (AgentSampler){
        .base = {environment_for, NULL, drain, settle, free_sampler},
        .tasks = tasks,
        .link = link,
        .may_pace = access->allowed,
        .wait_ns = SHORTEST_WAIT_NS,
    };
    agent_records_init(&self->records, tasks, link->channel.shared, period_ns);
    return &self->base;
}
