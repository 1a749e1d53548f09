/* What the preloaded agent reports from inside the program: finished stacks, waits and I/O. */
#pragma once

#include "record/analyses.h"
#include "record/kernel/kernel_records.h"
#include "record/mpi/collector.h"
#include "wire/channel.h"
#include "wire/environment.h"

typedef struct AgentSource AgentSource;

/* `kernel` is NULL where the agent alone must tell of tasks. `duties` are WireAnalysis bits. */
AgentSource *agent_source_new(Tasks *tasks, KernelRecords *kernel, uint32_t duties,
                              int64_t period_ns, bool may_pace, GError **error);
void agent_source_free(AgentSource *source);

/* Starts a collector for each of the duties that has one. */
bool agent_source_add_collectors(AgentSource *source, const Analyses *analyses, GError **error);

/* NULL without WIRE_MPI. */
MpiCollector *agent_source_mpi(const AgentSource *source);

/* What a process needs to join by itself. */
const WireTicket *agent_source_ticket(const AgentSource *source);

/* Whether the agent can be loaded into `command`; if not, a warning says why. If so, there is then
 * an environment that loads it. */
bool agent_source_prepare(AgentSource *source, const char *command);

/* Whether a program was left out only because the 32-bit agent was not built, as a warning says. */
bool agent_source_lacks_32_bit(const AgentSource *source);
char **agent_source_environment(AgentSource *source);

/* A drain is one of each. The first returns the time of the latest record, or else `now_ns`. The
 * second calls `before_each` with every record's time, and returns how long to wait for the next.
 */
int64_t agent_source_collect(AgentSource *source, int64_t now_ns);
int64_t agent_source_deliver(AgentSource *source, void (*before_each)(void *, int64_t),
                             void *context);

/* With WIRE_BESIDE_PTRACE: true once, after a program has been started without the agent. */
bool agent_source_take_call_for_ptrace(AgentSource *source);

/* Returns how many samples have been lost. */
int64_t agent_source_settle(AgentSource *source, bool last);

/* Without `kernel`, nothing tells of a process that is killed, so the caller must look. */
bool agent_source_is_in_use(const AgentSource *source);
GArray *agent_source_find_vanished(AgentSource *source, bool last);
void agent_source_end_vanished(AgentSource *source, const GArray *vanished, int64_t now_ns);
