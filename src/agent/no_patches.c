/* In place of `calls` and `timing`, on a processor whose code Dwell cannot patch. */
#include "agent/calls/loaded.h"
#include "agent/calls/tallies.h"
#include "agent/timing/probe.h"

AGENT_THREAD_LOCAL bool tallies_are_muted;

uint64_t probe_true_return(uint64_t return_address)
{
    return return_address;
}

bool probe_find_detour(uint64_t address __attribute__((unused)),
                       Detour *out __attribute__((unused)))
{
    return false;
}

bool loaded_stub_origin(uint64_t address __attribute__((unused)),
                        StubOrigin *out __attribute__((unused)))
{
    return false;
}
