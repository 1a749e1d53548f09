/* The third sampler, for where perf events are denied and the agent cannot serve. It looks in /proc
 * for threads that are running, stops each for an instant, and unwinds it from outside. */
#pragma once

#include "record/account/tasks.h"

typedef struct PtraceSource PtraceSource;

typedef enum {
    PTRACE_AS_ASKED,     /* samples every process, even one that might notice */
    PTRACE_ALONE,        /* leaves such a one alone, and says so */
    PTRACE_BESIDE_AGENT, /* also those that have the agent, and does nothing until it is called */
} PtraceRole;

/* Why this sampler cannot work here, as a clause, or NULL. */
const char *ptrace_source_denial(void);

PtraceSource *ptrace_source_new(Tasks *tasks, PtraceRole role, int64_t period_ns);
void ptrace_source_free(PtraceSource *source);

/* A thread that was asleep in the kernel all through that may stop only later. So call this on
 * every SIGCHLD from then on. */
void ptrace_source_release_stragglers(void);

void ptrace_source_follow_child(PtraceSource *source, pid_t pid);
bool ptrace_source_attach(PtraceSource *source, pid_t pid, GError **error);

/* The agent has seen a program start that it will not be in. */
void ptrace_source_call(PtraceSource *source, int64_t now_ns);

/* Takes the samples that are due. Call it again on SIGCHLD, or so long after `now_ns` as it says.
 */
int64_t ptrace_source_sample(PtraceSource *source, int64_t now_ns);

void ptrace_source_settle(PtraceSource *source, int64_t now_ns, bool last);
