#include "agent/family.h"

#include "agent/agent.h"

AGENT_FAMILY(heap) = {WIRE_HEAP};
