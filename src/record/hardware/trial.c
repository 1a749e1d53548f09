#include "record/hardware/trial.h"

#include <unistd.h>

/* The counters of one PMU that should count at the same times. */
typedef struct {
    GPtrArray *members;
    PerfTarget target;
    int cpu;
    bool can_run; /* this thread is where the PMU counts */
} Group;

/* Returns a descriptor, and keeps the change, if `changed` opens. */
static int try_as(const Group *group, Counter *counter, struct perf_event_attr changed, int leader)
{
    int fd = perf_event_open_for(&changed, &group->target, group->cpu, leader);
    /* Before Linux 6.6, Arm's PMUs are told apart only by the CPU. */
    bool names_pmu = (changed.type == PERF_TYPE_HARDWARE || changed.type == PERF_TYPE_HW_CACHE) &&
                     changed.config > UINT32_MAX;
    if (fd < 0 && errno == ENOENT && names_pmu) {
        changed.config &= UINT32_MAX;
        fd = perf_event_open_for(&changed, &group->target, group->cpu, leader);
    }
    if (fd >= 0)
        counter->description = changed;
    return fd;
}

static int try_precisely(const Group *group, Counter *counter, int leader)
{
    struct perf_event_attr changed = counter->description;
    int fd = try_as(group, counter, changed, leader);
    while (fd < 0 && changed.precise_ip > 0) {
        /* A kernel that is locked down refuses the event's registers. */
        if (--changed.precise_ip == 0)
            changed.sample_type &= ~(uint64_t)PERF_SAMPLE_REGS_INTR;
        fd = try_as(group, counter, changed, leader);
    }
    return fd;
}

static int try_alone(const Group *group, Counter *counter)
{
    int fd = try_precisely(group, counter, -1);
    struct perf_event_attr plain = counter->description;
    plain.sample_period = plain.sample_type = plain.freq = plain.precise_ip = 0;
    if (fd < 0 && counter_is_sampled(counter))
        fd = try_as(group, counter, plain, -1);
    /* A PMU outside the cores may be unable to leave anything out. */
    if (fd < 0 && errno == EINVAL && !plain.exclude_kernel && !plain.exclude_user) {
        plain.exclude_hv = plain.exclude_guest = 0;
        fd = try_as(group, counter, plain, -1);
    }
    return fd;
}

/* The kernel accepts a group that needs a counter which its watchdog holds, and never runs it. */
static bool gets_counters(int leader)
{
    Reading reading = {0};
    return perf_event_enable(leader) && read(leader, &reading, sizeof reading) > 0 &&
           perf_event_disable(leader) && reading.running_ns > 0;
}

static void disband(const Group *group, const Counter *leader)
{
    for (guint i = 0; i < group->members->len; i++) {
        Counter *counter = group->members->pdata[i];
        if (counter->leader == leader && !counter->event.needs_group)
            counter->leader = counter;
    }
}

/* A member that does not fit starts another group. */
static void try_members(const Group *group)
{
    guint count = group->members->len;
    g_autofree int *fds = g_new(int, count);
    const Counter *leader = NULL;
    int leader_fd = -1;
    for (guint i = 0; i < count; i++) {
        Counter *counter = group->members->pdata[i];
        counter->leader = counter;
        fds[i] = leader ? try_precisely(group, counter, leader_fd) : -1;
        if (fds[i] >= 0) {
            counter->leader = leader;
        } else if ((fds[i] = try_alone(group, counter)) >= 0) {
            leader = counter;
            leader_fd = fds[i];
        } else {
            counter_refuse(counter, errno);
        }
    }
    for (guint i = 0; i < count; i++) {
        const Counter *counter = group->members->pdata[i];
        bool has_members = i + 1 < count && fds[i] >= 0 && counter->leader == counter;
        if (has_members && group->can_run && !gets_counters(fds[i]))
            disband(group, counter);
    }
    for (guint i = count; i-- > 0;) {
        if (fds[i] >= 0)
            close(fds[i]);
    }
}

static const Pmu *pmu_of(const Group *group)
{
    return ((const Counter *)group->members->pdata[0])->event.pmu;
}

/* In a thread of its own, so that the program does not inherit the affinity. */
static void *try_on_own_cores(void *data)
{
    Group *group = data;
    cpu_set_t only = {0};
    CPU_SET(group->cpu, &only);
    group->can_run = sched_setaffinity(0, sizeof only, &only) == 0;
    try_members(group);
    return NULL;
}

static void try_group(GPtrArray *members, const Pmus *pmus)
{
    Group group = {members, {.tid = 0, .cgroup = -1}, .cpu = -1, .can_run = true};
    const Pmu *pmu = pmu_of(&group);
    bool has_own_cores = pmu->is_core && pmus_are_hybrid(pmus);
    if (pmu->is_shared)
        group.target.tid = -1;
    if (pmu->is_shared || has_own_cores)
        group.cpu = pmu_first_cpu(pmu);
    GThread *thread =
        has_own_cores ? g_thread_try_new("trial", try_on_own_cores, &group, NULL) : NULL;
    if (thread) {
        g_thread_join(thread);
        return;
    }
    group.can_run = !has_own_cores;
    try_members(&group);
}

/* Software events always count, so no group would add anything. */
static bool belong_together(const Counter *a, const Counter *b)
{
    return a == b || (a->event.group == b->event.group && a->event.pmu == b->event.pmu &&
                      !counter_is_software(a));
}

void trial_settle(GPtrArray *counters, const Pmus *pmus)
{
    g_autofree bool *was_tried = g_new0(bool, counters->len);
    for (guint first = 0; first < counters->len; first++) {
        g_autoptr(GPtrArray) members = g_ptr_array_new();
        for (guint i = first; i < counters->len; i++) {
            Counter *counter = counters->pdata[i];
            if (!was_tried[i] && !counter->problem &&
                belong_together(counters->pdata[first], counter)) {
                g_ptr_array_add(members, counter);
                was_tried[i] = true;
            }
        }
        if (members->len > 0)
            try_group(members, pmus);
    }
}
