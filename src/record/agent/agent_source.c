#include "record/agent/agent_source.h"

#include <fcntl.h>
#include <inttypes.h>

#include "record/agent/agent_link.h"
#include "record/agent/agent_records.h"
#include "record/agent/collector.h"
#include "record/clock.h"
#include "record/procfs.h"
#include "wire/go_note.h"

/* A new thread has only its slow timer until the next drain, so while threads are being born, or
 * records come thick and fast, drains come quickly. */
#define SHORTEST_WAIT_NS NS_PER_MS
#define LONGEST_WAIT_NS (10 * NS_PER_MS)

/* How long a record may take from its time stamp to the ring, before the stamp is disbelieved. */
#define STAMP_TOLERANCE_NS NS_PER_SECOND

enum {
    MANY_RECORDS = 2000,
    FEW_PROCESSES = 256,
};

struct AgentSource {
    Tasks *tasks;
    AgentLink *link;
    AgentRecords records;
    GPtrArray *collectors;
    Collector *mpi; /* one of them, or NULL */
    bool may_pace;
    char **environment;
    int64_t wait_ns;
    int64_t collected_ns; /* this drain's time, and the last one's */
    int64_t collected_before_ns;
    void (*before_each)(void *, int64_t);
    void *context;
};

typedef struct {
    TaskId id;
    uint32_t row_id;
} Vanished;

static void collector_free(void *collector)
{
    ((Collector *)collector)->free(collector);
}

AgentSource *agent_source_new(Tasks *tasks, KernelRecords *kernel, uint32_t duties,
                              int64_t period_ns, bool may_pace, GError **error)
{
    AgentLink *link = agent_link_new(duties, period_ns, error);
    if (!link)
        return NULL;
    g_strlcpy(link->ticket.runtime_folder, tasks->profile->runtime_folder ?: "", WIRE_FOLDER_SIZE);
    AgentSource *source = g_new(AgentSource, 1);
    *source = (AgentSource){.tasks = tasks,
                            .link = link,
                            .collectors = g_ptr_array_new_with_free_func(collector_free),
                            .may_pace = may_pace,
                            .wait_ns = SHORTEST_WAIT_NS,
                            .collected_ns = clock_now_ns()};
    agent_records_init(&source->records, tasks, kernel, link->channel.shared, duties, period_ns);
    return source;
}

void agent_source_free(AgentSource *source)
{
    g_ptr_array_unref(source->collectors);
    agent_records_deinit(&source->records);
    agent_link_free(source->link);
    g_free(source->environment);
    g_free(source);
}

bool agent_source_add_collectors(AgentSource *source, const Analyses *analyses, GError **error)
{
    AgentRecords *records = &source->records;
    WireShared *shared = source->link->channel.shared;
    if ((records->duties & WIRE_CALLS) &&
        !call_collectors_add(source->collectors, records, shared, analyses, error))
        return false;
    if (records->duties & WIRE_MPI) {
        source->mpi = mpi_collector_new(records, shared, analyses);
        g_ptr_array_add(source->collectors, source->mpi);
    }
    if (!(records->duties & WIRE_HEAP))
        return true;
    Collector *heap = heap_collector_new(records, shared, analyses, error);
    if (heap)
        g_ptr_array_add(source->collectors, heap);
    return heap != NULL;
}

MpiCollector *agent_source_mpi(const AgentSource *source)
{
    return (MpiCollector *)source->mpi;
}

const WireTicket *agent_source_ticket(const AgentSource *source)
{
    return &source->link->ticket;
}

bool agent_source_prepare(AgentSource *source, const char *command)
{
    const WireTicket *ticket = &source->link->ticket;
    char buffer[PATH_MAX];
    const char *path = preload_search_path(command, buffer);
    WireClass class = WIRE_64_BIT;
    PreloadObstacle obstacle = preload_obstacle(ticket, AT_FDCWD, path, &class);
    uint32_t duties = source->records.duties;
    if (obstacle == PRELOAD_POSSIBLE && (duties & WIRE_LEAVES_GO) && go_note_is_in(AT_FDCWD, path))
        obstacle = PRELOAD_GO;
    /* Where only its hooks are missed, tracepoints may yet stand in. */
    if (!(duties & WIRE_BESIDE_PTRACE) &&
        ((duties & WIRE_SAMPLING) || obstacle == PRELOAD_NO_32_BIT_AGENT))
        agent_records_note_obstacle(&source->records, obstacle, path);
    if (obstacle != PRELOAD_POSSIBLE)
        return false;
    source->environment = g_new(char *, wire_environment_room(environ, ticket));
    wire_environment_add(environ, ticket, class, source->environment);
    return true;
}

bool agent_source_lacks_32_bit(const AgentSource *source)
{
    return source->records.unsampled_programs[PRELOAD_NO_32_BIT_AGENT] > 0;
}

char **agent_source_environment(AgentSource *source)
{
    return source->environment;
}

/* Since it spoke, the thread may have become a program without the agent, or another's thread. */
static bool still_has_agent(const AgentSource *source, const Thread *thread)
{
    uint64_t start = thread->process->channel_address;
    uint64_t size = wire_shared_size(source->link->channel.ring_count);
    g_autofree char *mapping =
        g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, thread->id.id, start,
                        start + arch_round_up_to_page(size));
    return g_file_test(mapping, G_FILE_TEST_IS_SYMLINK);
}

/* A thread that gets no pacer keeps its timer. */
static void start_pacer(AgentSource *source, Thread *thread)
{
    if (thread->pacer >= 0 || thread->refuses_pacer || thread->id.namespace != 0 ||
        thread->process->is_exiting)
        return;
    /* In this order: an exec after the open removes the event, and one before fails the check. */
    thread->pacer =
        perf_event_open_pacer(thread->id.id, source->records.period_ns, WIRE_SAMPLE_SIGNAL);
    if (thread->pacer >= 0 &&
        (perf_event_is_near_limit(thread->pacer) || !still_has_agent(source, thread) ||
         !perf_event_enable(thread->pacer)))
        thread_close_pacer(thread);
}

int64_t agent_source_collect(AgentSource *source, int64_t now_ns)
{
    int64_t latest_ns = agent_link_collect(source->link);
    source->collected_before_ns = source->collected_ns;
    source->collected_ns = CLAMP(latest_ns, now_ns, MAX(clock_now_ns(), now_ns));
    return source->collected_ns;
}

static void take_record(void *context, WireHeader *record, size_t size)
{
    AgentSource *source = context;
    /* The program may be in a time namespace of its own. */
    int64_t time_ns = record->time_ns;
    if (time_ns < source->collected_before_ns - STAMP_TOLERANCE_NS ||
        time_ns > source->collected_ns)
        time_ns = source->collected_ns;
    source->before_each(source->context, time_ns);
    agent_records_take(&source->records, source->collectors, record, size, time_ns);
}

static void look_for_processes(AgentSource *source)
{
    GHashTableIter processes;
    g_hash_table_iter_init(&processes, source->tasks->processes);
    for (Process *process = NULL; g_hash_table_iter_next(&processes, NULL, (void **)&process);) {
        if (process->missed_since_ns == 0 && process->id.namespace == 0 &&
            kill(process->id.id, 0) != 0 && errno == ESRCH)
            process->missed_since_ns = source->collected_ns;
    }
}

int64_t agent_source_deliver(AgentSource *source, void (*before_each)(void *, int64_t),
                             void *context)
{
    source->before_each = before_each;
    source->context = context;
    bool is_busy = agent_link_deliver(source->link, take_record, source) > MANY_RECORDS;

    GArray *new_threads = source->records.new_threads;
    for (guint i = 0; source->may_pace && i < new_threads->len; i++) {
        Thread *thread = tasks_thread(source->tasks, g_array_index(new_threads, TaskId, i));
        if (thread)
            start_pacer(source, thread);
        is_busy = true;
    }
    g_array_set_size(new_threads, 0);
    if (!source->records.kernel && g_hash_table_size(source->tasks->processes) <= FEW_PROCESSES)
        look_for_processes(source);
    source->wait_ns =
        is_busy ? SHORTEST_WAIT_NS : MIN(source->wait_ns + source->wait_ns / 8, LONGEST_WAIT_NS);
    int64_t wait_ns = source->wait_ns;
    for (guint i = 0; i < source->collectors->len; i++) {
        Collector *collector = source->collectors->pdata[i];
        int64_t patience_ns =
            collector->poll ? collector->poll(collector, source->collected_ns) : wait_ns;
        wait_ns = MIN(wait_ns, patience_ns);
    }
    return wait_ns;
}

bool agent_source_take_call_for_ptrace(AgentSource *source)
{
    bool is_called_for = source->records.calls_for_ptrace;
    source->records.calls_for_ptrace = false;
    return is_called_for;
}

bool agent_source_is_in_use(const AgentSource *source)
{
    return agent_link_is_in_use(source->link);
}

/* Ids of another namespace cannot be looked up; such a process has ended once it has been exiting
 * in silence for a second. */
static bool has_ended(const AgentSource *source, const Process *process, bool last)
{
    if (process->missed_since_ns != 0)
        return true;
    return process->is_exiting &&
           (last || process->last_seen_ns < source->collected_ns - NS_PER_SECOND);
}

GArray *agent_source_find_vanished(AgentSource *source, bool last)
{
    GArray *vanished = g_array_new(false, false, sizeof(Vanished));
    look_for_processes(source);
    GHashTableIter processes;
    g_hash_table_iter_init(&processes, source->tasks->processes);
    for (Process *process = NULL; g_hash_table_iter_next(&processes, NULL, (void **)&process);) {
        if (has_ended(source, process, last))
            g_array_append_val(vanished, ((Vanished){process->id, process->row.id}));
    }
    return vanished;
}

void agent_source_end_vanished(AgentSource *source, const GArray *vanished, int64_t now_ns)
{
    for (guint i = 0; i < vanished->len; i++) {
        Vanished gone = g_array_index(vanished, Vanished, i);
        Process *process = tasks_process(source->tasks, gone.id);
        if (process && process->row.id == gone.row_id)
            tasks_end_process(source->tasks, process,
                              process->is_exiting ? process->last_seen_ns
                                                  : MIN(process->missed_since_ns, now_ns));
    }
}

/* A thread tells of its own only when it ends, which it may never get to do. */
static void read_ready_times(AgentSource *source, bool all)
{
    GHashTableIter threads;
    g_hash_table_iter_init(&threads, source->tasks->threads);
    for (Thread *thread = NULL; g_hash_table_iter_next(&threads, NULL, (void **)&thread);) {
        if (thread->id.namespace == 0 && (all || thread->has_changed))
            tasks_take_ready_clock(
                source->tasks, thread,
                procfs_scheduler_times(thread->process->id.id, thread->id.id).ready_ns);
    }
}

int64_t agent_source_settle(AgentSource *source, bool last)
{
    if (!source->records.kernel)
        read_ready_times(source, last);
    for (guint i = 0; i < source->collectors->len; i++) {
        Collector *collector = source->collectors->pdata[i];
        collector->settle(collector, source->collected_ns, last);
    }
    if (source->link->was_damaged)
        profile_warn(source->tasks->profile, "agent-damage",
                     "The program wrote over the agent's memory, so some samples are missing. "
                     "Use --sampler kernel, and look for a wild pointer.");
    return (int64_t)(source->link->channel.shared->lost_samples & INT32_MAX);
}
