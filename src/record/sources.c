#include "record/sources.h"

#include "record/clock.h"
#include "record/regions/collector.h"
#include "record/run_facts.h"
#include "record/source_set.h"

#define LONGEST_WAIT_NS (10 * NS_PER_MS)
#define TIME_TO_TELL_US 30000
#define START_POLL_US 200

void sources_free(Sources *sources)
{
    g_clear_pointer(&sources->ptrace, ptrace_source_free);
    g_clear_pointer(&sources->watch, watch_source_free);
    g_clear_pointer(&sources->agent, agent_source_free);
    g_clear_pointer(&sources->kernel, kernel_source_free);
    g_clear_pointer(&sources->trace, trace_source_free);
    g_clear_pointer(&sources->hardware, hardware_source_free);
    g_clear_pointer(&sources->machine, machine_free);
    g_clear_pointer(&sources->tasks->regions, regions_free);
    runtimes_free(sources->runtimes);
    g_free(sources);
}

char **sources_environment(Sources *sources, char **command)
{
    char **with_agent = sources->agent ? agent_source_environment(sources->agent) : NULL;
    return with_agent ?: runtimes_environment(sources->runtimes, command);
}

const WireTicket *sources_ticket(const Sources *sources)
{
    return sources->agent ? agent_source_ticket(sources->agent)
                          : runtimes_ticket(sources->runtimes);
}

MpiCollector *sources_mpi(const Sources *sources)
{
    return sources->agent ? agent_source_mpi(sources->agent) : NULL;
}

bool sources_follow_child(Sources *sources, pid_t pid, GError **error)
{
    if (!sources->agent)
        run_facts_note_privilege(sources->tasks->profile, sources->plan.command);
    if (sources->tasks->regions)
        regions_admit(sources->tasks->regions, pid);
    if (sources->ptrace)
        ptrace_source_follow_child(sources->ptrace, pid);
    return (!sources->kernel || kernel_source_follow_child(sources->kernel, pid, error)) &&
           (!sources->watch ||
            watch_source_follow_child(sources->watch, pid, sources->plan.command, error));
}

bool sources_await_start(Sources *sources, GError **error)
{
    while (sources->watch && watch_source_is_starting(sources->watch)) {
        g_usleep(START_POLL_US);
        sources_drain(sources, clock_now_ns());
    }
    return !sources->watch || watch_source_check_start(sources->watch, error);
}

void sources_ask_for_names(Sources *sources, pid_t pid)
{
    runtimes_attach(sources->runtimes, pid);
}

bool sources_attach(Sources *sources, pid_t pid, GError **error)
{
    if (sources->ptrace)
        return ptrace_source_attach(sources->ptrace, pid, error);
    if (!kernel_source_attach(sources->kernel, pid, error))
        return false;
    if (sources->trace)
        trace_source_adopt_blocked(sources->trace, pid);
    return !sources->watch || watch_source_attach(sources->watch, pid, error);
}

bool sources_follow_machine(Sources *sources, GError **error)
{
    return machine_follow(sources->machine, error);
}

static void catch_up_with_kernel(void *kernel, int64_t time_ns)
{
    if (kernel)
        kernel_source_deliver(kernel, time_ns);
}

int64_t sources_drain(Sources *sources, int64_t now_ns)
{
    /* The kernel's records must reach as far as the agent's, whose threads they introduce. */
    int64_t wait_ns = LONGEST_WAIT_NS;
    if (sources->agent)
        now_ns = agent_source_collect(sources->agent, now_ns);
    if (sources->kernel)
        kernel_source_collect(sources->kernel, now_ns + 1);
    Regions *regions = sources->tasks->regions;
    if (regions)
        regions_collect(regions);
    if (sources->agent)
        wait_ns = agent_source_deliver(sources->agent, catch_up_with_kernel, sources->kernel);
    if (sources->kernel) {
        kernel_source_deliver(sources->kernel, INT64_MAX);
        wait_ns = MIN(wait_ns, kernel_source_patience_ns(sources->kernel));
    }
    if (sources->ptrace) {
        if (sources->agent && agent_source_take_call_for_ptrace(sources->agent))
            ptrace_source_call(sources->ptrace, now_ns);
        int64_t rest_ns = ptrace_source_sample(sources->ptrace, now_ns);
        wait_ns = MIN(wait_ns, rest_ns);
    }
    if (sources->hardware)
        wait_ns = MIN(wait_ns, hardware_source_pace(sources->hardware, now_ns));
    if (sources->watch)
        wait_ns = MIN(wait_ns, watch_source_pace(sources->watch, now_ns));
    int64_t patience_ns = regions ? regions_follow_up(regions, now_ns) : INT64_MAX;
    return MIN(MIN(wait_ns, patience_ns), LONGEST_WAIT_NS);
}

/* Without the kernel's records, the end of a process is learnt by looking. */
static void end_vanished_processes(Sources *sources, int64_t now_ns, bool last)
{
    /* A daemon that was forked just now has yet to run, and so to tell of itself. A node's is not
     * waited for, since a rank is waiting in turn. */
    if (last && !sources->plan.adopts && agent_source_is_in_use(sources->agent)) {
        g_usleep(TIME_TO_TELL_US);
        sources_drain(sources, now_ns);
    }
    g_autoptr(GArray) vanished = agent_source_find_vanished(sources->agent, last);
    /* What they sent before they went must come first. */
    sources_drain(sources, now_ns);
    agent_source_end_vanished(sources->agent, vanished, now_ns);
}

/* A node's last rank is kept waiting, at its very end, until the result is finished. */
static void end_exiting_processes(Tasks *tasks, int64_t now_ns)
{
    g_autoptr(GList) processes = g_hash_table_get_values(tasks->processes);
    for (GList *link = processes; link; link = link->next)
        if (((Process *)link->data)->is_exiting)
            tasks_end_process(tasks, link->data, now_ns);
}

static void note_want_of_ptrace(Sources *sources)
{
    Profile *profile = sources->tasks->profile;
    if (profile->run.unsampled_programs > 0 && !sources->kernel && !sources->ptrace &&
        source_plan_suits_ptrace(&sources->plan))
        profile_warn(
            profile, "no-ptrace",
            "Dwell would sample from outside with ptrace, but %s. Allow ptrace (in Docker, "
            "--cap-add SYS_PTRACE), or perf events: see dwell doctor.",
            ptrace_source_denial());
}

void sources_settle(Sources *sources, int64_t now_ns, bool last)
{
    int64_t lost = 0;
    if (last && sources->plan.adopts && sources->kernel)
        end_exiting_processes(sources->tasks, now_ns);
    if (sources->kernel)
        lost += kernel_source_settle(sources->kernel, now_ns, last);
    else if (sources->agent)
        end_vanished_processes(sources, now_ns, last);
    if (sources->ptrace)
        ptrace_source_settle(sources->ptrace, now_ns, last);
    note_want_of_ptrace(sources);
    if (sources->agent)
        lost += agent_source_settle(sources->agent, last);
    if (sources->trace)
        trace_source_settle(sources->trace, now_ns, last);
    if (sources->hardware)
        hardware_source_settle(sources->hardware, last);
    if (sources->watch)
        watch_source_settle(sources->watch, last);
    if (sources->tasks->regions)
        regions_settle(sources->tasks->regions, now_ns, last);
    if (last && !sources->machine)
        itt_note_unrecorded(sources->tasks->profile, sources->itt_agent);
    runtimes_settle(sources->runtimes, now_ns, last);
    sources->tasks->profile->run.lost_samples = lost;
    tasks_settle(sources->tasks, now_ns, last);
}
