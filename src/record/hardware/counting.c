#include "record/hardware/counting.h"

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/attach.h"
#include "record/child.h"
#include "record/clock.h"
#include "record/error.h"
#include "record/hardware/counter_set.h"
#include "record/hardware/trial.h"
#include "record/procfs.h"
#include "record/system/cgroup.h"
#include "record/system/system_access.h"
#include "store/rows.h"

#define USUAL_SOFTWARE_EVENTS "context-switches,cpu-migrations,page-faults"

/* rusage has more than the events do: the launch, and the last moments of each process. */
#define USUAL_UNWATCHED_NS (20 * NS_PER_MS)

struct Counting {
    CountingOptions options;
    SignalRelay relay;
    Child child;
    int attached_fd; /* a pidfd, or -1 */
    int cgroup_fd;   /* or -1 */
    Pmus *pmus;
    EventList *events;
    CounterSet *counters;
    int64_t start_ns;
    Usage first_usage;
    MachineTimes first_times;
    Counted counted;
};

static bool reach_machine(Counting *counting, GError **error)
{
    const char *cgroup = counting->options.cgroup;
    g_autofree char *denial = system_access_denial(), *folder = NULL;
    if (denial)
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED, "cannot count %s: %s",
                    cgroup ? "a control group" : "the whole system", denial);
    return !denial && (!cgroup || (counting->cgroup_fd = cgroup_open(cgroup, &folder, error)) >= 0);
}

static bool prepare(Counting *counting, GError **error)
{
    const CountingOptions *options = &counting->options;
    /* Of a whole machine, the task clock would count idle time too. */
    if (!options->events && (!options->system || options->cgroup))
        event_list_add(counting->events, "task-clock", NULL);
    if (!options->events)
        event_list_add(counting->events, USUAL_SOFTWARE_EVENTS, NULL);
    if (!event_list_choose(counting->events, options->events, error) ||
        (options->system && !reach_machine(counting, error)))
        return false;
    PerfAccess access = perf_access_probe();
    counting->counters = counter_set_new(counting->events, &access);
    perf_access_clear(&access);
    trial_settle(counting->counters->counters, counting->pmus);
    return true;
}

static bool follow_machine(Counting *counting, GError **error)
{
    int cause = counter_set_follow(counting->counters, &(PerfTarget){-1, counting->cgroup_fd});
    if (counting->options.cgroup && cgroup_explain_refusal(counting->options.cgroup, cause, error))
        return false;
    counter_set_restart(counting->counters);
    counting->first_times = procfs_machine_times();
    return true;
}

/* For a command, the whole machine, or both. */
static bool launch(Counting *counting, GError **error)
{
    char **command = counting->options.command;
    Child *child = &counting->child;
    if (command)
        signal_relay_start_witness(&counting->relay);
    if (command && !child_fork(child, command, NULL, &counting->relay, error))
        return false;
    attach_raise_descriptor_limit();
    if (!counting->options.system) {
        counter_set_follow(counting->counters, &(PerfTarget){child->pid, -1, .from_exec = true});
    } else if (!follow_machine(counting, error)) {
        if (command)
            child_cancel(child);
        return false;
    }
    counting->start_ns = clock_now_ns();
    return !command || child_release(child, command[0], error);
}

/* Threads are listed only once: one that is born later has inherited the events. */
static bool attach(Counting *counting, GError **error)
{
    pid_t pid = counting->options.pid = attach_process_of(counting->options.pid);
    counting->attached_fd = (int)syscall(SYS_pidfd_open, pid, 0);
    int cause = counting->attached_fd < 0 ? errno : 0;
    attach_raise_descriptor_limit();
    g_autoptr(GArray) tids = procfs_threads(pid);
    for (guint i = 0; cause == 0 && i < tids->len; i++) {
        PerfTarget target = {g_array_index(tids, pid_t, i), .cgroup = -1};
        cause = counter_set_follow(counting->counters, &target);
        cause = cause == ESRCH ? 0 : cause;
    }
    if (cause != 0) {
        attach_explain_refusal(pid, cause, error);
        return false;
    }
    counter_set_restart(counting->counters);
    counting->first_usage = usage_of_process(pid);
    counting->start_ns = clock_now_ns();
    return true;
}

Counting *counting_start(const CountingOptions *options, GError **error)
{
    g_autoptr(GArray) inherited = child_list_descriptors();
    for (guint i = inherited->len; options->keeps_stdout && i-- > 0;) {
        if (g_array_index(inherited, int, i) == STDOUT_FILENO)
            g_array_remove_index(inherited, i);
    }
    g_autoptr(Counting) counting = g_new(Counting, 1);
    *counting = (Counting){
        .options = *options,
        .attached_fd = -1,
        .cgroup_fd = -1,
        .pmus = pmus_read(),
        .counted = {.counters = g_array_new(false, false, sizeof(StoreCounter)),
                    .warnings = g_ptr_array_new_with_free_func(g_free)},
    };
    counting->events = event_list_new(counting->pmus);
    if (!signal_relay_init(&counting->relay, error) || !prepare(counting, error) ||
        !(options->pid ? attach : launch)(counting, error))
        return NULL;
    child_release_descriptors(inherited);
    return g_steal_pointer(&counting);
}

void counting_free(Counting *counting)
{
    g_clear_pointer(&counting->counters, counter_set_free);
    event_list_free(counting->events);
    pmus_free(counting->pmus);
    signal_relay_deinit(&counting->relay);
    if (counting->attached_fd >= 0)
        close(counting->attached_fd);
    if (counting->cgroup_fd >= 0)
        close(counting->cgroup_fd);
    g_array_unref(counting->counted.counters);
    g_ptr_array_unref(counting->counted.warnings);
    g_free(counting);
}

bool counting_has_child(const Counting *counting)
{
    return counting->child.pid != 0;
}

/* Passes signals on meanwhile. */
static void wait_until(Counting *counting, int64_t end_ns)
{
    bool is_over = false;
    for (int64_t left_ns = 0; !is_over && (left_ns = end_ns - clock_now_ns()) > 0;) {
        struct pollfd gone = {counting->attached_fd, POLLIN};
        RelayedSignals signals =
            signal_relay_wait(&counting->relay, counting->child.pid, &gone, 1, left_ns);
        is_over = counting->options.command ? child_has_ended(&counting->child)
                                            : gone.revents || signals.asks_to_end;
    }
}

static Usage find_usage(const Counting *counting)
{
    const CountingOptions *options = &counting->options;
    if (options->system)
        return usage_unknown();
    if (options->pid)
        return usage_between(counting->first_usage, usage_of_process(options->pid));
    return counting_has_child(counting) ? usage_of_process(counting->child.pid)
                                        : usage_of_ended(&counting->child.usage);
}

static void check_command_was_watched(Counting *counting)
{
    Counted *counted = &counting->counted;
    const Counter *stopwatch = counting->counters->stopwatch;
    Reading watched = counter_read(stopwatch, stopwatch);
    int64_t watched_ns = (int64_t)watched.running_ns;
    if (watched.count == 0 && counted->cpu_ns > 0) {
        counter_set_void_rows(counted->counters);
    } else if (2 * watched_ns + USUAL_UNWATCHED_NS < counted->cpu_ns) {
        g_ptr_array_add(
            counted->warnings,
            g_strdup_printf("The counts cover only %.0f%% of the CPU time: " COUNTER_CHANGED_USER
                            ".",
                            100 * (double)watched_ns / (double)counted->cpu_ns));
    }
}

static void fill_in_from_usage(Counting *counting)
{
    Counted *counted = &counting->counted;
    for (guint i = 0; i < counted->counters->len; i++) {
        StoreCounter *row = &g_array_index(counted->counters, StoreCounter, i);
        int64_t count =
            usage_count(counted->usage, &g_array_index(counting->events->events, PmuEvent, i));
        if (row->problem && count != STORE_UNKNOWN)
            *row = (StoreCounter){row->id,
                                  row->name,
                                  "rusage",
                                  .count = count,
                                  .enabled_ns = counted->elapsed_ns,
                                  .running_ns = counted->elapsed_ns,
                                  .sees_kernel = true};
    }
}

const Counted *counting_run(Counting *counting)
{
    int64_t duration_ns = counting->options.duration_ns;
    wait_until(counting, duration_ns > 0 ? counting->start_ns + duration_ns : INT64_MAX);

    Counted *counted = &counting->counted;
    counted->elapsed_ns = clock_now_ns() - counting->start_ns;
    counter_set_read(counting->counters, counted->counters, counting->events->text);
    counted->usage = find_usage(counting);
    counted->cpu_ns = counting->options.system && !counting->options.cgroup
                          ? procfs_machine_times().busy_ns - counting->first_times.busy_ns
                          : usage_cpu_ns(counted->usage);
    counted->pipeline_models = counting->events->pipeline_models->str;
    if (counting->options.command && !counting->options.system)
        check_command_was_watched(counting);
    fill_in_from_usage(counting);
    char *warning = counter_set_warning(counting->counters);
    if (warning)
        g_ptr_array_add(counted->warnings, warning);
    g_clear_pointer(&counting->counters, counter_set_free);
    return counted;
}

int counting_wait(Counting *counting)
{
    if (counting_has_child(counting))
        wait_until(counting, INT64_MAX);
    return counting->options.command ? child_exit_status(&counting->child) : 0;
}
