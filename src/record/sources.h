/* Where events come from: the kernel, the agent, or both, read as one stream in order of time.
 *
 * One of the two takes the samples. Wherever the kernel's records are to be had, they alone say
 * which threads exist and when they run. Where they are not, ptrace samples what has no agent. */
#pragma once

#include "record/account/tasks.h"
#include "record/analyses.h"
#include "record/kernel/perf_event.h"
#include "record/mpi/collector.h"
#include "wire/environment.h"

typedef struct Sources Sources;

typedef struct {
    const char *command; /* or NULL, to attach or to follow the machine */
    bool adopts;         /* others run it */
    bool is_debugged;
    bool system;
    const char *cgroup; /* as typed, or NULL */
    SamplerChoice sampler;
    Analyses analyses;
    int64_t period_ns;
    const PerfAccess *access;
} SourcePlan;

Sources *sources_new(Tasks *tasks, const SourcePlan *plan, GError **error);

/* Sampling stops, and the program runs on. */
void sources_free(Sources *sources);

/* The environment in which to run the command; NULL for Dwell's own. */
char **sources_environment(Sources *sources, char **command);

/* What lets a process load the agent, and what collects its MPI calls; or NULL. */
const WireTicket *sources_ticket(const Sources *sources);
MpiCollector *sources_mpi(const Sources *sources);

/* Follows a child that has not yet called exec, or a running process, and all that comes of it. */
bool sources_follow_child(Sources *sources, pid_t pid, GError **error);
bool sources_attach(Sources *sources, pid_t pid, GError **error);

/* For `-p`, before that: a runtime may be able to name its code on request. */
void sources_ask_for_names(Sources *sources, pid_t pid);

/* With watched variables: sees that child through its exec, to its program's first instruction.
 * On failure it has been killed there. */
bool sources_await_start(Sources *sources, GError **error);

/* Follows the whole system or the control group, as planned. */
bool sources_follow_machine(Sources *sources, GError **error);

/* Takes in all that happened before `now_ns`. Returns how long it can wait for the next call. */
int64_t sources_drain(Sources *sources, int64_t now_ns);

/* After a drain, brings the profile's totals up to date; `last` if nothing will follow. */
void sources_settle(Sources *sources, int64_t now_ns, bool last);
