/* The hooks that both agents have, such as system(), report waits. The plain agent is never asked
 * for any, and links these in place of wait.c. */
#include "agent/wait.h"

__attribute__((weak)) AGENT_THREAD_LOCAL bool wait_is_covered;

__attribute__((weak)) void wait_begin(Wait *wait __attribute__((unused)))
{
}

__attribute__((weak)) void wait_end(Wait *wait __attribute__((unused)),
                                    WaitOutcome outcome __attribute__((unused)))
{
}
