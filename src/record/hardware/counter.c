#include "record/hardware/counter.h"

#include <unistd.h>

#define NO_PMU                                                                                     \
    "this machine has no PMU (most virtual ones hide it); software events, such as page-faults, "  \
    "need none"
#define TO_SEE_KERNEL "`sudo sysctl kernel.perf_event_paranoid=1`"

static struct perf_event_attr describe(const PmuEvent *event, const PerfAccess *access)
{
    const EventModifiers *modifiers = &event->modifiers;
    struct perf_event_attr description = perf_event_describe(PERF_COUNT_SW_DUMMY);
    description.type = event->code.type;
    description.config = event->code.config[0];
    description.config1 = event->code.config[1];
    description.config2 = event->code.config[2];
    description.exclude_user = modifiers->kernel && !modifiers->user;
    description.exclude_kernel = !modifiers->kernel && (modifiers->user || !access->sees_kernel);
    description.exclude_guest = event->pmu && event->pmu->is_core;
    description.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
    return description;
}

static char *foresee_problem(const PmuEvent *event, const PerfAccess *access)
{
    if (!access->allowed && access->remedy)
        return g_strdup_printf("perf events are denied, as %s; `%s` allows them", access->denial,
                               access->remedy);
    if (!access->allowed)
        return g_strdup_printf("perf events are denied, as %s", access->denial);
    if (!event->pmu)
        return g_strdup(event->absence);
    if (!access->sees_kernel && (event->modifiers.kernel || event_is_in_kernel(event)))
        return g_strdup(
            "only the kernel sees it, and this user may not see the kernel; " TO_SEE_KERNEL
            " allows that");
    if (event_is_in_kernel(event) && event->modifiers.user && !event->modifiers.kernel)
        return g_strdup("only the kernel sees it; leave out :u");
    return NULL;
}

Counter *counter_new(uint32_t id, const PmuEvent *event, const PerfAccess *access)
{
    Counter *counter = g_new(Counter, 1);
    *counter = (Counter){
        .id = id,
        .event = *event,
        .description = describe(event, access),
        .leader = counter,
        .problem = foresee_problem(event, access),
        .opened = g_array_new(false, false, sizeof(OpenEvent)),
    };
    return counter;
}

static void close_events(Counter *counter)
{
    for (guint i = 0; i < counter->opened->len; i++)
        close(g_array_index(counter->opened, OpenEvent, i).fd);
    g_array_set_size(counter->opened, 0);
}

void counter_free(Counter *counter)
{
    close_events(counter);
    g_array_unref(counter->opened);
    g_free(counter->problem);
    g_free(counter);
}

static char *explain_refusal(const PmuEvent *event, int cause)
{
    if (event->pmu->is_unlisted && (cause == ENOENT || cause == ENODEV || cause == EOPNOTSUPP))
        return g_strdup(NO_PMU);
    if (event->needs_group && cause == EINVAL)
        return g_strdup("it counts only in a group behind slots, as in '{slots,topdown-retiring}'");
    switch (cause) {
    case ENOENT:
    case EOPNOTSUPP:
        return g_strdup("this processor has no such event; `dwell stat --list` shows what it has");
    case EINVAL:
        return g_strdup("the kernel does not take it in this form, or for this user; "
                        "`dwell stat --list` shows what it takes");
    case EACCES:
    case EPERM:
        return g_strdup("this user may not count it; use sudo");
    case EMFILE:
        return g_strdup("there are too few descriptors; raise `ulimit -Hn`, or name fewer events");
    case EBUSY:
        return g_strdup("another program has the PMU to itself");
    default:
        return g_strdup_printf("the kernel answers \"%s\"", g_strerror(cause));
    }
}

void counter_refuse(Counter *counter, int cause)
{
    if (!counter->problem)
        counter->problem = explain_refusal(&counter->event, cause);
    close_events(counter);
}

bool counter_is_software(const Counter *counter)
{
    uint32_t type = counter->description.type;
    return type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT;
}

bool counter_is_sampled(const Counter *counter)
{
    return !counter->problem && counter->description.sample_period != 0;
}

bool counter_runs_on(const Counter *counter, int cpu)
{
    const Pmu *pmu = counter->event.pmu;
    return cpu < 0 || CPU_ISSET(MIN(cpu, CPU_SETSIZE - 1), &pmu->cpus);
}

static Reading read_event(const OpenEvent *event)
{
    Reading reading = {0};
    return read(event->fd, &reading, sizeof reading) > 0 ? reading : event->skipped;
}

Reading counter_read(const Counter *counter, const Counter *other)
{
    Reading sum = {0};
    for (guint i = 0; i < counter->opened->len; i++) {
        const OpenEvent *event = &g_array_index(counter->opened, OpenEvent, i);
        if (!counter_runs_on(other, event->cpu))
            continue;
        Reading reading = read_event(event);
        sum.count += reading.count - event->skipped.count;
        sum.running_ns += reading.running_ns - event->skipped.running_ns;
        sum.lost_samples += reading.lost_samples - event->skipped.lost_samples;
    }
    return sum;
}

void counter_restart(Counter *counter)
{
    for (guint i = 0; i < counter->opened->len; i++) {
        OpenEvent *event = &g_array_index(counter->opened, OpenEvent, i);
        event->skipped = read_event(event);
    }
}
