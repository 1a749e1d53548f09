/* The sampler that works from outside: the kernel copies registers and stack into rings, and they
 * are unwound from there. */
#include <pwd.h>
#include <unistd.h>

#include "record/clock.h"
#include "record/error.h"
#include "record/event_set.h"
#include "record/kernel_records.h"
#include "record/procfs.h"
#include "record/sampler.h"

enum {
    LARGEST_STACK_COPY = 65528,
    SAMPLES_IN_SMALLEST_RING = 8,
    DRAINS_PER_FULL_RING = 4,
    THREADS_BETWEEN_DRAINS = 16,
};

#define LONGEST_WAIT_NS (10 * NS_PER_MS)

typedef struct {
    Sampler base;
    Tasks *tasks;
    PerfRings *rings;
    EventSet *events;
    KernelRecords *records;
    int64_t wait_ns;
} KernelSampler;

static bool follow_child(Sampler *base, pid_t pid, GError **error)
{
    int cause = event_set_follow(((KernelSampler *)base)->events, pid, true);
    if (cause != 0)
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "cannot start the kernel sampler: %s.\nUse --sampler agent.",
                    g_strerror(cause));
    return cause == 0;
}

static int64_t drain(Sampler *base, int64_t now_ns)
{
    KernelSampler *self = (KernelSampler *)base;
    perf_rings_drain(self->rings, now_ns, kernel_records_take, self->records);
    return self->wait_ns;
}

static void settle(Sampler *base, int64_t now_ns, bool last)
{
    KernelSampler *self = (KernelSampler *)base;
    Profile *profile = self->tasks->profile;
    uint64_t lost = event_set_lost(self->events);
    profile->run.lost_samples = (int64_t)MAX(lost, self->records->lost_records);
    /* While a loss is yet to show in the rings, who is running is not known. */
    bool is_current = lost <= self->records->lost_records;

    GHashTableIter threads;
    g_hash_table_iter_init(&threads, self->tasks->threads);
    for (Thread *thread = NULL; g_hash_table_iter_next(&threads, NULL, (void **)&thread);) {
        if (is_current)
            meter_advance(&thread->meter, &self->records->clocks, now_ns);
        profile_add_unsampled(profile, thread->row.id, now_ns,
                              last ? meter_take_rest(&thread->meter)
                                   : meter_take_missed(&thread->meter));
    }
}

static void free_sampler(Sampler *base)
{
    KernelSampler *self = (KernelSampler *)base;
    event_set_free(self->events);
    kernel_records_free(self->records);
    perf_rings_free(self->rings);
    g_free(self);
}

Sampler *kernel_sampler_new(Tasks *tasks, const PerfAccess *access, int64_t period_ns,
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
    int64_t full_after_ns = (int64_t)(ring_size / stack_bytes) * period_ns;

    StoreRun *run = &tasks->profile->run;
    run->sampler = "kernel";
    run->cpu_time_grade = "precise";
    run->stack_bytes = stack_bytes;
    run->sees_kernel = access->sees_kernel;

    KernelSampler *self = g_new(KernelSampler, 1);
    *self = (KernelSampler){
        .base = {NULL, follow_child, drain, settle, free_sampler},
        .tasks = tasks,
        .rings = rings,
        .events = event_set_new(rings, period_ns, stack_bytes, access->sees_kernel),
        .records = kernel_records_new(tasks, perf_rings_cpus(rings), period_ns),
        .wait_ns = MIN(LONGEST_WAIT_NS, full_after_ns / DRAINS_PER_FULL_RING),
    };
    return &self->base;
}

static void explain_refusal(pid_t pid, int cause, GError **error)
{
    g_autofree char *name = procfs_thread_name(pid, pid);
    g_autofree char *owner = procfs_status_field(pid, "Uid");
    uid_t uid = owner ? (uid_t)strtoul(owner, NULL, 10) : getuid();
    g_autofree char *reason = NULL;
    if (cause != EACCES && cause != EPERM) {
        reason = g_strdup_printf("%s.", g_strerror(cause));
    } else if (uid != getuid()) {
        const struct passwd *user = getpwuid(uid);
        reason = g_strdup_printf("it belongs to user %s.\nRun as that user, or with sudo.",
                                 user ? user->pw_name : owner);
    } else {
        reason = g_strdup("it has privileges, or has shut out debuggers.\nRun with sudo.");
    }
    g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED, "cannot attach to %d (%s): %s", pid,
                name ? g_strcanon(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS " +-._:/", '?')
                     : "gone",
                reason);
}

/* Returns how many threads were new, or minus the error. */
static int follow_unknown_threads(KernelSampler *self, pid_t pid)
{
    int followed = 0;
    g_autoptr(GArray) tids = procfs_threads(pid);
    /* A listed thread that inherited the events has its fork record in the rings by now. */
    drain(&self->base, clock_now_ns());
    for (guint i = 0; i < tids->len; i++) {
        pid_t tid = g_array_index(tids, pid_t, i);
        if (tasks_thread(self->tasks, (TaskId){.id = tid}))
            continue;
        int cause = event_set_follow(self->events, tid, false);
        if (cause == ESRCH)
            continue;
        if (cause != 0)
            return -cause;
        int64_t now_ns = clock_now_ns();
        kernel_records_discover(self->records, pid, tid, now_ns)->meter =
            (CpuMeter){.state = METER_UNSURE, .since_ns = now_ns};
        if (++followed % THREADS_BETWEEN_DRAINS == 0)
            drain(&self->base, now_ns);
    }
    return followed;
}

bool kernel_sampler_attach(Sampler *base, pid_t pid, GError **error)
{
    KernelSampler *self = (KernelSampler *)base;
    /* Threads may be born, to threads not yet followed, all the while. */
    int followed = follow_unknown_threads(self, pid);
    int cause = followed == 0 ? ESRCH : 0;
    while (followed > 0)
        followed = follow_unknown_threads(self, pid);
    if (followed < 0)
        cause = -followed;
    if (cause != 0)
        explain_refusal(pid, cause, error);
    return cause == 0;
}
