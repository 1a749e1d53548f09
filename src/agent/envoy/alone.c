/* The envoy as a library of its own. It shares the agent's hooks for starting programs, and stands
 * in here for the rest of the agent, which has nothing to do. */
#include <errno.h>
#include <stdlib.h>

#include "agent/agent.h"
#include "agent/calls/tallies.h"
#include "agent/envoy/envoy.h"
#include "agent/family.h"
#include "agent/next.h"
#include "agent/sanitizer.h"
#include "agent/signals.h"
#include "agent/threads.h"

Agent agent;
AGENT_THREAD_LOCAL AgentThread *current_thread;
AGENT_THREAD_LOCAL bool tallies_are_muted;

void agent_note_obstacle(PreloadObstacle obstacle __attribute__((unused)),
                         const char *path __attribute__((unused)))
{
}

void families_tell(FamilyMoment moment __attribute__((unused)))
{
}

void signals_hand_over(void)
{
}

void signals_take_back(void)
{
}

NEXT_HOOK(char *, getenv, (const char *name))
{
    return envoy_answer(name, __builtin_return_address(0)) ?: NEXT(getenv)(name);
}

__attribute__((constructor)) static void arrive(int argc, char **argv, char **environment)
{
    (void)argc;
    int saved_errno = errno;
    sanitizer_stand_behind();
    if (wire_environment_take(environment, &agent.ticket))
        envoy_start(argv, environment);
    errno = saved_errno;
}
