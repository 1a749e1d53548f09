/* This process's place in MPI_COMM_WORLD, from MPI_Init or its first session to the last one's end.
 */
#pragma once

#include "agent/mpi/ledger/ledger.h"
#include "agent/mpi/wrappers/real.h"

extern MpiIdentity world __attribute__((visibility("hidden")));

/* After MPI_Init has succeeded, and before MPI_Finalize. The second may be repeated. */
void world_open(MpiCall *call);
void world_close(void);

#ifdef HAS_SESSIONS
void world_open_session(MpiCall *call, MPI_Session session);
void world_close_session(const MPI_Session *session);
#endif

/* The caller frees it. MPI_GROUP_NULL if there is no way to it. */
MPI_Group world_group(void);
