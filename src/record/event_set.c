#include "record/event_set.h"

#include <sched.h>
#include <unistd.h>

#include "arch/arch.h"

/* PERF_FORMAT_LOST, which older headers lack. */
#define FORMAT_LOST (1U << 4)

struct EventSet {
    PerfRings *rings;
    struct perf_event_attr description;
    GArray *events; /* descriptors */

    GPtrArray *keepers; /* GThread */
    GAsyncQueue *to_keepers;
    GAsyncQueue *from_keepers;
};

EventSet *event_set_new(PerfRings *rings, int64_t period_ns, uint32_t stack_bytes, bool with_kernel)
{
    struct perf_event_attr description = perf_event_describe(PERF_COUNT_SW_TASK_CLOCK);
    description.exclude_kernel = !with_kernel;
    description.sample_period = (uint64_t)period_ns;
    description.sample_type =
        PERF_RINGS_SAMPLE_TYPE | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    description.sample_regs_user = ARCH_PERF_REGISTERS;
    description.sample_stack_user = stack_bytes;
    description.read_format = FORMAT_LOST;
    description.sample_id_all = description.inherit = description.context_switch = 1;
    description.task = description.comm = description.comm_exec = 1;
    description.mmap = description.mmap2 = description.build_id = 1;

    EventSet *set = g_new(EventSet, 1);
    *set = (EventSet){
        .rings = rings,
        .description = description,
        .events = g_array_new(false, false, sizeof(int)),
        .keepers = g_ptr_array_new(),
        .to_keepers = g_async_queue_new(),
        .from_keepers = g_async_queue_new(),
    };
    return set;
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
    g_free(set);
}

static void *keep_descriptors(void *data)
{
    EventSet *set = data;
    g_async_queue_push(set->from_keepers, unshare(CLONE_FILES) == 0 ? "kept" : "");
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

static int open_event(EventSet *set, pid_t tid, int cpu)
{
    struct perf_event_attr *description = &set->description;
    int fd = perf_event_open(description, tid, cpu);
    if (fd >= 0 || errno != EINVAL)
        return fd;
    /* Linux 6.0 brought the count of losses, and 5.12 build ids. */
    if (description->read_format != 0)
        description->read_format = 0;
    else if (description->build_id)
        description->build_id = 0;
    else
        return -1;
    return open_event(set, tid, cpu);
}

int event_set_follow(EventSet *set, pid_t tid, bool from_exec)
{
    set->description.enable_on_exec = from_exec;
    for (int cpu = 0; cpu < perf_rings_cpus(set->rings); cpu++) {
        int fd = open_event(set, tid, cpu);
        if (fd < 0)
            return errno;
        g_array_append_val(set->events, fd);
        if (!perf_rings_connect(set->rings, fd, cpu) || (!from_exec && !perf_event_enable(fd)))
            return errno;
        /* Not for a launch: the keeper would hold the pipe on which the child waits. */
        if (!from_exec && perf_event_is_near_limit(fd))
            hand_events_to_keeper(set);
    }
    return 0;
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
