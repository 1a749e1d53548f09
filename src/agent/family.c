#include "agent/family.h"

#include "agent/agent.h"

/* The linker gives a section these bounds only if something is in it. */
AGENT_FAMILY(none) = {0};
// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker chooses these names
extern const AgentFamily __start_agent_families[], __stop_agent_families[];
__asm__(".hidden __start_agent_families, __stop_agent_families");

void families_tell(FamilyMoment moment)
{
    for (const AgentFamily *family = __start_agent_families; family < __stop_agent_families;
         family++)
        if ((family->analyses & agent.analyses) && family->at[moment])
            family->at[moment]();
}
