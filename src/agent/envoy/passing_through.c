/* The envoy in a 32-bit program. It switches nothing on, since a runtime there could not load what
 * Dwell has for it, and only travels on to the programs that this one starts. */
#include "agent/agent.h"
#include "agent/envoy/envoy.h"
#include "agent/envoy/java.h"

WireInterpreter java_interpreter;

void envoy_start(char **arguments __attribute__((unused)),
                 char **environment __attribute__((unused)))
{
}

bool envoy_is_wanted(void)
{
    return agent.ticket.segment == WIRE_NO_SEGMENT;
}

char *envoy_answer(const char *name __attribute__((unused)),
                   const void *asker __attribute__((unused)))
{
    return NULL;
}
