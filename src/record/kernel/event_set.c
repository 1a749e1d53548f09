#include "record/kernel/event_set.h"

#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "arch/arch.h"

struct EventSet {
    PerfRings *rings;
    struct perf_event_attr description;
    uint32_t stack_bytes;
    bool with_kernel;
    GArray *events; /* descriptors */
    uint64_t read_format;
    GPtrArray *probes;
    GHashTable *probes_by_id;
    EventFollower *follower; /* or NULL */
    void *follower_context;

    GPtrArray *keepers; /* GThread */
    GAsyncQueue *to_keepers;
    GAsyncQueue *from_keepers;
};

/* What all events that share the rings have in common. */
static void complete(const EventSet *set, struct perf_event_attr *description)
{
    if (!set->with_kernel)
        description->sample_type &= ~(uint64_t)PERF_SAMPLE_CALLCHAIN;
    description->exclude_callchain_kernel = !(description->sample_type & PERF_SAMPLE_CALLCHAIN);
    description->exclude_callchain_user = 1;
    description->sample_type |= PERF_RINGS_SAMPLE_TYPE;
    description->read_format |= set->read_format;
    description->sample_id_all = 1;
    if (!(description->sample_type & PERF_SAMPLE_STACK_USER))
        return;
    description->sample_type |= PERF_SAMPLE_REGS_USER;
    description->sample_regs_user = ARCH_PERF_REGISTERS;
    description->sample_stack_user = MIN(description->sample_stack_user, set->stack_bytes);
}

static void report_mappings(struct perf_event_attr *description)
{
    description->mmap = description->mmap2 = description->build_id = 1;
}

static void free_probe(void *data)
{
    Probe *probe = data;
    probe->free(probe);
}

EventSet *event_set_new(PerfRings *rings, int64_t period_ns, uint32_t stack_bytes, bool with_kernel)
{
    struct perf_event_attr description =
        perf_event_describe(period_ns > 0 ? PERF_COUNT_SW_TASK_CLOCK : PERF_COUNT_SW_DUMMY);
    description.context_switch = description.task = description.comm = description.comm_exec = 1;
    if (period_ns > 0) {
        description.exclude_kernel = !with_kernel;
        description.sample_period = (uint64_t)period_ns;
        description.sample_type = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER;
        description.sample_stack_user = stack_bytes;
        report_mappings(&description);
    }

    EventSet *set = g_new(EventSet, 1);
    *set = (EventSet){
        .rings = rings,
        .description = description,
        .stack_bytes = stack_bytes,
        .with_kernel = with_kernel,
        .read_format = perf_event_lost_format(),
        .probes = g_ptr_array_new_with_free_func(free_probe),
        .probes_by_id = g_hash_table_new(NULL, NULL),
        .events = g_array_new(false, false, sizeof(int)),
        .keepers = g_ptr_array_new(),
        .to_keepers = g_async_queue_new(),
        .from_keepers = g_async_queue_new(),
    };
    complete(set, &set->description);
    return set;
}

void event_set_add_user_chains(EventSet *set)
{
    set->description.sample_type |= PERF_SAMPLE_CALLCHAIN;
    set->description.exclude_callchain_user = 0;
}

void event_set_prepare_probe(EventSet *set, Probe *probe)
{
    /* Only the main event tells of mappings, so that none is told twice. */
    report_mappings(&set->description);
    set->description.mmap_data |= probe->description.mmap_data;
    probe->description.mmap_data = 0;
    complete(set, &probe->description);
}

void event_set_add_probe(EventSet *set, Probe *probe)
{
    event_set_prepare_probe(set, probe);
    g_ptr_array_add(set->probes, probe);
}

const GPtrArray *event_set_probes(const EventSet *set)
{
    return set->probes;
}

void event_set_tell(EventSet *set, EventFollower *follower, void *context)
{
    set->follower = follower;
    set->follower_context = context;
}

Probe *event_set_probe(const EventSet *set, uint64_t event_id)
{
    return g_hash_table_lookup(set->probes_by_id, GSIZE_TO_POINTER(event_id));
}

bool event_set_has_call_chains(const EventSet *set)
{
    return set->description.sample_type & PERF_SAMPLE_CALLCHAIN;
}

static void close_events(EventSet *set)
{
    for (guint i = 0; i < set->events->len; i++)
        close(g_array_index(set->events, int, i));
    g_array_set_size(set->events, 0);
}

void event_set_free(EventSet *set)
{
    close_events(set);
    for (guint i = 0; i < set->keepers->len; i++)
        g_async_queue_push(set->to_keepers, set);
    for (guint i = 0; i < set->keepers->len; i++)
        g_thread_join(g_ptr_array_index(set->keepers, i));
    g_ptr_array_unref(set->keepers);
    g_async_queue_unref(set->to_keepers);
    g_async_queue_unref(set->from_keepers);
    g_array_unref(set->events);
    g_hash_table_unref(set->probes_by_id);
    g_ptr_array_unref(set->probes);
    g_free(set);
}

static int compare_descriptors(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

/* A copy of any other descriptor would keep a pipe or a socket from being hung up. */
static void close_all_but(GArray *kept)
{
    g_array_sort(kept, compare_descriptors);
    int fd = 0;
    for (guint i = 0; i < kept->len; i++, fd++)
        while (fd < g_array_index(kept, int, i))
            close(fd++);
    closefrom(fd);
}

static void *keep_descriptors(void *data)
{
    EventSet *set = data;
    bool has_own_table = unshare(CLONE_FILES) == 0;
    if (has_own_table)
        close_all_but(set->events);
    g_async_queue_push(set->from_keepers, has_own_table ? "kept" : "");
    g_async_queue_pop(set->to_keepers);
    return NULL;
}

/* The limit on open files is per descriptor table. So a thread takes a copy of ours, which keeps
 * the events alive until it ends, and we close them here. */
static bool hand_events_to_keeper(EventSet *set)
{
    GThread *keeper =
        set->events->len > 0 ? g_thread_try_new("keeper", keep_descriptors, set, NULL) : NULL;
    if (!keeper)
        return false;
    g_ptr_array_add(set->keepers, keeper);
    const char *answer = g_async_queue_pop(set->from_keepers);
    if (*answer == '\0')
        return false;
    close_events(set);
    return true;
}

bool event_set_claim(EventSet *set, Probe *probe, int fd)
{
    uint64_t id = 0;
    if (ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0 ||
        (probe->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, probe->filter) != 0))
        return false;
    g_hash_table_insert(set->probes_by_id, GSIZE_TO_POINTER(id), probe);
    return true;
}

/* With no probe, the main event. Returns 0 or the error. */
static int follow_with(EventSet *set, Probe *probe, const PerfTarget *target)
{
    struct perf_event_attr *description = probe ? &probe->description : &set->description;
    bool from_exec = target->from_exec;
    for (int cpu = 0; cpu < perf_rings_cpus(set->rings); cpu++) {
        int fd = perf_event_open_for(description, target, cpu, -1);
        bool is_offline = fd < 0 && errno == ENODEV && target->tid < 0;
        if (is_offline)
            continue;
        if (fd < 0)
            return errno;
        g_array_append_val(set->events, fd);
        if (!perf_rings_connect(set->rings, fd, cpu) ||
            (probe && !event_set_claim(set, probe, fd)) || (!from_exec && !perf_event_enable(fd)))
            return errno;
        /* A node's daemon needs room for several descriptors of each rank that is yet to come. */
        if (from_exec ? set->events->len >= (guint)getdtablesize() / 4
                      : target->tid >= 0 && perf_event_is_near_limit(fd))
            hand_events_to_keeper(set);
    }
    return 0;
}

static int follow(EventSet *set, const PerfTarget *target)
{
    int cause = follow_with(set, NULL, target);
    for (guint i = 0; cause == 0 && i < set->probes->len; i++)
        cause = follow_with(set, g_ptr_array_index(set->probes, i), target);
    if (cause == 0 && set->follower)
        set->follower(set->follower_context, target);
    return cause;
}

int event_set_follow(EventSet *set, pid_t tid, bool from_exec)
{
    return follow(set, &(PerfTarget){.tid = tid, .cgroup = -1, .from_exec = from_exec});
}

int event_set_follow_machine(EventSet *set, int cgroup)
{
    set->description.config = PERF_COUNT_SW_CPU_CLOCK;
    return follow(set, &(PerfTarget){.tid = -1, .cgroup = cgroup});
}

uint64_t event_set_lost(const EventSet *set)
{
    uint64_t lost = 0;
    for (guint i = 0; i < set->events->len; i++) {
        uint64_t count_and_lost[2];
        if (read(g_array_index(set->events, int, i), count_and_lost, sizeof count_and_lost) ==
            sizeof count_and_lost)
            lost += count_and_lost[1];
    }
    return lost;
}
