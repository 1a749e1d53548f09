/* Part of the switchboard's library, so that no other recording has this hook. */
#include <dlfcn.h>

#include "agent/mpi/ledger/ledger.h"

/* A script may have taken the agent out of LD_PRELOAD. */
#pragma weak dwell_mpi_forget_stacks

__attribute__((visibility("default"))) int dlclose(void *handle)
{
    __typeof__(dlclose) *next = dlsym(RTLD_NEXT, "dlclose");
    int outcome = next(handle);
    if (dwell_mpi_forget_stacks)
        dwell_mpi_forget_stacks();
    return outcome;
}
