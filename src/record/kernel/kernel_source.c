#include "record/kernel/kernel_source.h"

#include "record/attach.h"
#include "record/clock.h"
#include "record/error.h"
#include "record/procfs.h"

enum {
    LARGEST_STACK_COPY = 65528,
    SAMPLES_IN_SMALLEST_RING = 8,
    DRAINS_PER_FULL_RING = 4,
    THREADS_BETWEEN_DRAINS = 16,
    NOTABLE_LOST_RECORDS = 1000,
};

/* Without samples of its own, how much a thread may run before that is given up as unsampled. */
#define LONGEST_AGENT_SILENCE_NS (2 * NS_PER_SECOND)

/* Probes fire as often as the program likes. */
#define PATIENCE_WITH_PROBES_NS (2 * NS_PER_MS)

struct KernelSource {
    Tasks *tasks;
    PerfRings *rings;
    EventSet *events;
    KernelRecords *records;
    Diversion diversion; /* or zero */
    bool takes_samples;
    int64_t patience_ns;
    uint64_t lost; /* records, by the events' own counts */
};

KernelSource *kernel_source_new(Tasks *tasks, const PerfAccess *access, int64_t period_ns,
                                GError **error)
{
    if (!access->allowed) {
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "the kernel sampler needs perf events, but %s.\n"
                    "Launch the program with --sampler agent%s%s",
                    access->denial, access->remedy ? ", or allow them: " : ".",
                    access->remedy ?: "");
        return NULL;
    }
    PerfRings *rings = perf_rings_new(error);
    if (!rings)
        return NULL;

    /* A sample takes up the room for its stack whether it fills it or not. */
    size_t ring_size = perf_rings_size(rings);
    uint32_t stack_bytes = (uint32_t)MIN(LARGEST_STACK_COPY, ring_size / SAMPLES_IN_SMALLEST_RING);
    int64_t full_after_ns = (int64_t)(ring_size / stack_bytes) * (period_ns ?: NS_PER_MS);
    tasks->profile->run.stack_bytes = period_ns > 0 ? stack_bytes : 0;

    EventSet *events = event_set_new(rings, period_ns, stack_bytes, access->sees_kernel);
    KernelSource *source = g_new(KernelSource, 1);
    *source = (KernelSource){
        .tasks = tasks,
        .rings = rings,
        .events = events,
        .records = kernel_records_new(tasks, events, perf_rings_cpus(rings), period_ns),
        .takes_samples = period_ns > 0,
        .patience_ns = full_after_ns / DRAINS_PER_FULL_RING,
    };
    return source;
}

void kernel_source_free(KernelSource *source)
{
    event_set_free(source->events);
    kernel_records_free(source->records);
    perf_rings_free(source->rings);
    g_free(source);
}

KernelRecords *kernel_source_records(KernelSource *source)
{
    return source->records;
}

EventSet *kernel_source_events(KernelSource *source)
{
    return source->events;
}

PerfRings *kernel_source_rings(KernelSource *source)
{
    return source->rings;
}

void kernel_source_add_probe(KernelSource *source, Probe *probe)
{
    event_set_add_probe(source->events, probe);
    source->patience_ns = MIN(source->patience_ns, PATIENCE_WITH_PROBES_NS);
}

void kernel_source_divert(KernelSource *source, Diversion diversion)
{
    source->diversion = diversion;
}

bool kernel_source_follow_child(KernelSource *source, pid_t pid, GError **error)
{
    int cause = event_set_follow(source->events, pid, true);
    if (cause != 0)
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "cannot open perf events for the program: %s.", g_strerror(cause));
    return cause == 0;
}

void kernel_source_collect(KernelSource *source, int64_t horizon_ns)
{
    perf_rings_collect(source->rings, horizon_ns);
}

void kernel_source_deliver(KernelSource *source, int64_t until_ns)
{
    const Diversion *diversion = &source->diversion;
    if (diversion->take)
        perf_rings_deliver(source->rings, until_ns, diversion->take, diversion->context);
    else
        perf_rings_deliver(source->rings, until_ns, kernel_records_take, source->records);
}

static void drain(KernelSource *source, int64_t now_ns)
{
    kernel_source_collect(source, now_ns);
    kernel_source_deliver(source, INT64_MAX);
}

int64_t kernel_source_patience_ns(const KernelSource *source)
{
    return source->patience_ns;
}

int64_t kernel_source_settle(KernelSource *source, int64_t now_ns, bool last)
{
    /* To read an event is to interrupt its CPU, and to wait for the answer. */
    if (perf_rings_may_have_overflowed(source->rings))
        source->lost = event_set_lost(source->events);
    uint64_t lost = source->lost;
    /* While a loss is yet to show in the rings, who is running is not known. */
    bool is_current = lost <= source->records->lost_records;
    if (source->diversion.settle)
        source->diversion.settle(source->diversion.context, now_ns, is_current, last);
    kernel_frames_settle(&source->records->kernel, now_ns, last);
    bool may_advance = is_current && !source->diversion.settle;

    GHashTableIter threads;
    g_hash_table_iter_init(&threads, source->tasks->threads);
    for (Thread *thread = NULL; g_hash_table_iter_next(&threads, NULL, (void **)&thread);) {
        CpuMeter *meter = &thread->meter;
        if (may_advance)
            meter_advance(meter, &source->records->clocks, now_ns);
        int64_t stolen_ns = 0;
        if (may_advance && meter_wants_clock(meter))
            stolen_ns = meter_take_clock(
                meter, &source->records->clocks,
                procfs_scheduler_times(thread->process->id.id, thread->id.id).running_ns);
        bool give_up =
            last || (!source->takes_samples && meter->pending_ns > LONGEST_AGENT_SILENCE_NS);
        tasks_add_unsampled(source->tasks, thread, now_ns,
                            give_up ? meter_take_rest(meter) : meter_take_missed(meter));
        stolen_ns = profile_take_back(source->tasks->profile, thread->row.id, stolen_ns);
        meter->counted_ns -= stolen_ns;
        thread->life.cpu_ns -= stolen_ns;
        thread->life.ready_ns += stolen_ns;
    }
    source->tasks->crowd.switch_cost_ns = source->records->clocks.switch_cost_ns;
    if (lost + source->records->lost_records > NOTABLE_LOST_RECORDS)
        profile_warn(
            source->tasks->profile, "lost-switches",
            "The recorder fell behind and lost records of context switches, so some of "
            "the threads' running and ready time shows as blocked. %s, or leave Dwell a CPU.",
            perf_rings_size(source->rings) < perf_rings_wanted_size() ? "Raise `ulimit -l`"
                                                                      : "Lower -F");
    return kernel_records_lost_samples(source->records, lost, now_ns);
}

/* Returns how many threads were new, or minus the error. */
static int follow_unknown_threads(KernelSource *source, pid_t pid)
{
    int followed = 0;
    g_autoptr(GArray) tids = procfs_threads(pid);
    /* A listed thread that inherited the events has its fork record in the rings by now. */
    drain(source, clock_now_ns());
    for (guint i = 0; i < tids->len; i++) {
        pid_t tid = g_array_index(tids, pid_t, i);
        if (tasks_thread(source->tasks, (TaskId){.id = tid}))
            continue;
        int cause = event_set_follow(source->events, tid, false);
        if (cause == ESRCH)
            continue;
        if (cause != 0)
            return -cause;
        int64_t now_ns = clock_now_ns();
        kernel_records_discover(source->records, pid, tid, now_ns)->meter =
            (CpuMeter){.state = METER_UNSURE, .since_ns = now_ns};
        if (++followed % THREADS_BETWEEN_DRAINS == 0)
            drain(source, now_ns);
    }
    return followed;
}

bool kernel_source_attach(KernelSource *source, pid_t pid, GError **error)
{
    /* Threads may be born, to threads not yet followed, all the while. */
    int followed = follow_unknown_threads(source, pid);
    int cause = followed == 0 ? ESRCH : 0;
    while (followed > 0)
        followed = follow_unknown_threads(source, pid);
    if (followed < 0)
        cause = -followed;
    if (cause != 0)
        attach_explain_refusal(pid, cause, error);
    return cause == 0;
}
