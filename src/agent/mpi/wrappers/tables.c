#include "agent/mpi/wrappers/tables.h"

#include <stdlib.h>

#include "agent/mpi/ledger/ledger.h"

bool tables_are_shared;
atomic_flag tables_lock = ATOMIC_FLAG_INIT;

void *tables_allocate(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory)
        dwell_mpi_warn("mpi-memory", "A rank ran out of memory, so some of its messages are "
                                     "missing or have no peer. Give the job more memory.");
    return memory;
}
