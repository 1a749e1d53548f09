#include "agent/mpi/wrappers/real.h"

#include <stddef.h>

#include "agent/mpi/wrappers/wrap.h"

Real real;

bool dwell_wrappers_open(Lookup *function, Lookup *variable __attribute__((unused)))
{
    bool has_all = true;
#define FIND(name) has_all &= (real.name = function("PMPI_" #name)) != NULL;
    REAL_FUNCTIONS(FIND)
#undef FIND
#define FIND(name) has_all &= (real.name = variable(#name)) != NULL;
    REAL_VARIABLES(FIND)
#undef FIND
#ifdef HAS_SESSIONS
    real.Group_from_session_pset = function("PMPI_Group_from_session_pset");
#endif
    return has_all;
}
