/* Which sources serve a plan, given the program and what the machine allows. */
#include <unistd.h>

#include "record/error.h"
#include "record/kernel/fault_probe.h"
#include "record/regions/collector.h"
#include "record/regions/unreached.h"
#include "record/runtimes/kinds.h"
#include "record/source_set.h"
#include "record/system/cgroup.h"
#include "record/system/system_access.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sources, sources_free)

static bool wants_hooks(const SourcePlan *plan)
{
    return plan->analyses.threading || plan->analyses.io;
}

/* The duties that only an agent can have. */
static uint32_t summing_duties(const Analyses *analyses)
{
    return (analyses->calls ? WIRE_CALLS : 0) | (analyses->traced ? WIRE_TIMING : 0) |
           (analyses->heap ? WIRE_HEAP : 0) | (analyses->mpi ? WIRE_MPI : 0);
}

static const char *name_summed(const Analyses *analyses)
{
    if (analyses->mpi)
        return analyses->heap    ? "MPI calls and the heap were"
               : analyses->calls ? "MPI calls and other calls were"
                                 : "MPI calls were";
    return !analyses->heap   ? "Calls were"
           : analyses->calls ? "Calls and the heap were"
                             : "The heap was";
}

bool source_plan_suits_ptrace(const SourcePlan *plan)
{
    return (plan->sampler == SAMPLER_AUTO || plan->sampler == SAMPLER_PTRACE) && !plan->adopts &&
           !plan->is_debugged && !plan->system && !plan->cgroup;
}

static bool may_use_ptrace(const Sources *sources)
{
    return !sources->kernel && source_plan_suits_ptrace(&sources->plan) && !ptrace_source_denial();
}

static bool check_ptrace(const SourcePlan *plan, GError **error)
{
    const char *denial = !source_plan_suits_ptrace(plan)
                             ? "it serves neither a debugger nor an MPI job"
                             : ptrace_source_denial();
    if (denial)
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "cannot sample with ptrace: %s.\nLeave out --sampler.", denial);
    return !denial;
}

/* Sets `*samples` if it is the sampler. Failing matters only where nothing else can sample. */
static bool open_kernel(Sources *sources, bool *samples, GError **error)
{
    const SourcePlan *plan = &sources->plan;
    if (plan->sampler == SAMPLER_PTRACE)
        return check_ptrace(plan, error);
    bool is_needed =
        plan->sampler == SAMPLER_KERNEL || (!plan->command && !may_use_ptrace(sources));
    sources->kernel = kernel_source_new(sources->tasks, plan->access,
                                        plan->sampler == SAMPLER_AGENT ? 0 : plan->period_ns,
                                        is_needed ? error : NULL);
    *samples = sources->kernel && plan->sampler != SAMPLER_AGENT;
    /* Only the kernel's own walk gets from a thread's stack to that of its goroutine. */
    if (*samples && !ARCH_HAS_LINK_REGISTER && (!plan->command || go_may_run_under(plan->command)))
        event_set_add_user_chains(kernel_source_events(sources->kernel));
    if (sources->kernel && plan->analyses.io)
        kernel_source_add_probe(sources->kernel, fault_probe_new());
    return sources->kernel || !is_needed;
}

static bool open_agent(Sources *sources, bool samples, bool hooks, GError **error)
{
    const SourcePlan *plan = &sources->plan;
    uint32_t duties = (samples ? WIRE_SAMPLING : 0) | (sources->kernel ? 0 : WIRE_READY_TIME) |
                      (hooks && plan->analyses.threading ? WIRE_THREADING : 0) |
                      (hooks && plan->analyses.io ? WIRE_INPUT_OUTPUT : 0) |
                      (plan->adopts ? WIRE_LINGERING : 0) | summing_duties(&plan->analyses);
    if (may_use_ptrace(sources))
        duties |= WIRE_BESIDE_PTRACE | (summing_duties(&plan->analyses) ? 0 : WIRE_LEAVES_GO);
    KernelRecords *kernel = sources->kernel ? kernel_source_records(sources->kernel) : NULL;
    sources->agent = agent_source_new(sources->tasks, kernel, duties, plan->period_ns,
                                      samples && plan->access->allowed, error);
    return sources->agent && agent_source_add_collectors(sources->agent, &plan->analyses, error);
}

/* `obstacle` says why hooks cannot serve. */
static void open_trace(Sources *sources, const char *obstacle)
{
    const SourcePlan *plan = &sources->plan;
    Profile *profile = sources->tasks->profile;
    g_autoptr(GError) error = NULL;
    if (sources->kernel)
        sources->trace = trace_source_new(sources->kernel, &error);
    if (sources->trace)
        profile->run.wait_source = "tracepoints";
    else
        profile_warn(profile, "no-hooks", "%s were not recorded: %s. %s",
                     !plan->analyses.io         ? "Waits"
                     : plan->analyses.threading ? "Waits and I/O calls"
                                                : "I/O calls",
                     obstacle,
                     error ? error->message
                           : "The kernel's tracepoints can show them, but they need root and "
                             "perf events: see dwell doctor.");
}

/* Hooks where they can serve, else tracepoints. The agent is kept only if it has work to do. */
static bool choose_wait_source(Sources *sources, bool kernel_samples, GError **error)
{
    const SourcePlan *plan = &sources->plan;
    bool is_go = plan->command && (wants_hooks(plan) || plan->analyses.heap) &&
                 trace_source_is_needed_for(plan->command);
    if (is_go && plan->analyses.heap)
        profile_warn(sources->tasks->profile, "go-heap",
                     "Go's own heap was not recorded, since it does not come from malloc. Use the "
                     "heap profile of runtime/pprof, which dwell import reads.");
    if (is_go && wants_hooks(plan))
        open_trace(sources, "Go makes its own system calls, which hooks do not see");
    else if (!plan->command && wants_hooks(plan))
        open_trace(sources, "hooks cannot be loaded into a process that is already running");

    bool hooks = plan->command && wants_hooks(plan) && !sources->trace;
    bool needs_sampler = !kernel_samples && plan->command && plan->sampler != SAMPLER_PTRACE;
    bool is_needed = hooks || needs_sampler || summing_duties(&plan->analyses) ||
                     (plan->command && plan->analyses.regions);
    sources->itt_agent = plan->command ? ITT_AGENT_NOT_ASKED_FOR : ITT_AGENT_TOO_LATE;
    if (plan->sampler == SAMPLER_PTRACE ||
        (!is_needed && !(plan->command && itt_is_used_by(plan->command))))
        return true;
    sources->itt_agent = ITT_AGENT_REFUSED;
    if (!open_agent(sources, !kernel_samples, hooks, is_needed ? error : NULL))
        return !is_needed;
    if (agent_source_prepare(sources->agent, plan->command)) {
        sources->itt_agent = ITT_AGENT_LOADED;
        if (hooks)
            sources->tasks->profile->run.wait_source = "hooks";
        return true;
    }
    if (agent_source_lacks_32_bit(sources->agent))
        return true;
    if (summing_duties(&plan->analyses))
        profile_warn(sources->tasks->profile, "no-agent",
                     "%s not recorded: the agent cannot be loaded into %s.",
                     name_summed(&plan->analyses),
                     trace_source_is_needed_for(plan->command)
                         ? "a static Go program"
                         : "a program that is static, setuid or built for another C library. Use a "
                           "dynamically linked build");
    /* A node's other ranks may run another program. */
    if ((kernel_samples && !plan->adopts) || may_use_ptrace(sources))
        g_clear_pointer(&sources->agent, agent_source_free);
    if (hooks && !is_go)
        open_trace(sources, "hooks cannot be loaded into a program that is static, setuid or "
                            "built for another C library");
    return true;
}

static void open_ptrace(Sources *sources)
{
    const SourcePlan *plan = &sources->plan;
    if (!may_use_ptrace(sources))
        return;
    PtraceRole role = sources->agent                    ? PTRACE_BESIDE_AGENT
                      : plan->sampler == SAMPLER_PTRACE ? PTRACE_AS_ASKED
                                                        : PTRACE_ALONE;
    sources->ptrace = ptrace_source_new(sources->tasks, role, plan->period_ns);
    if (sources->agent)
        return;
    sources->tasks->profile->run.sampler = "ptrace";
    sources->tasks->profile->run.sees_kernel = true;
}

static bool may_follow_machine(const SourcePlan *plan, GError **error)
{
    g_autofree char *denial = system_access_denial();
    if (!denial && plan->system)
        denial = system_access_blindness();
    if (denial)
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED, "cannot record %s: %s",
                    plan->system ? "the whole system" : "a control group", denial);
    return !denial;
}

static bool open_machine(Sources *sources, GError **error)
{
    StoreRun *run = &sources->tasks->profile->run;
    g_autofree char *folder = NULL;
    int cgroup = sources->plan.cgroup ? cgroup_open(sources->plan.cgroup, &folder, error) : -1;
    if (sources->plan.cgroup && cgroup < 0)
        return false;
    run->scope = folder ? "cgroup" : "system";
    run->cgroup = g_intern_string(folder);
    run->recorder_pid = getpid();
    sources->machine = machine_new(sources->kernel, cgroup);
    return true;
}

static bool open_counters(Sources *sources, GError **error)
{
    const SourcePlan *plan = &sources->plan;
    if (plan->analyses.hardware) {
        sources->hardware = hardware_source_new(sources->tasks, sources->kernel, plan->access,
                                                &plan->analyses, plan->period_ns, error);
        if (!sources->hardware)
            return false;
    }
    if (!plan->analyses.watched)
        return true;
    uint32_t taken = sources->hardware ? hardware_source_counter_count(sources->hardware) : 0;
    sources->watch =
        watch_source_new(sources->kernel, plan->access, plan->analyses.watched, taken + 1, error);
    return sources->watch != NULL;
}

Sources *sources_new(Tasks *tasks, const SourcePlan *plan, GError **error)
{
    g_autoptr(Sources) sources = g_new(Sources, 1);
    *sources = (Sources){.tasks = tasks, .plan = *plan};
    sources->runtimes = runtimes_new(tasks, plan->command, plan->analyses.leaves_runtimes);
    bool kernel_samples = false;
    bool is_of_machine = plan->system || plan->cgroup;
    if ((is_of_machine && !may_follow_machine(plan, error)) ||
        !open_kernel(sources, &kernel_samples, error) ||
        (is_of_machine && !open_machine(sources, error)))
        return NULL;

    StoreRun *run = &tasks->profile->run;
    run->sampler = kernel_samples ? "kernel" : "agent";
    run->cpu_time_grade = sources->kernel ? "precise" : "timer";
    run->sees_kernel = kernel_samples ? plan->access->sees_kernel : !plan->access->allowed;
    tasks_begin(tasks, plan->analyses, sources->kernel != NULL);
    regions_watch_for_unreached(tasks->profile);
    tasks->regions = is_of_machine ? NULL : regions_new(tasks, &plan->analyses);
    if (!open_counters(sources, error) || !choose_wait_source(sources, kernel_samples, error))
        return NULL;
    open_ptrace(sources);
    return g_steal_pointer(&sources);
}
