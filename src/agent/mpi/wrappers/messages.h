/* Point-to-point and one-sided transfers, and files'. All follow a real call that has succeeded. */
#pragma once

#include "agent/mpi/wrappers/call.h"

#pragma GCC visibility push(hidden)

void sent(Call *call, int64_t count, MPI_Datatype type, int peer, int tag);
void received(Call *call, const MPI_Status *status);
void expects(Call *call, int peer, int tag);
/* For MPI_Isendrecv, whose status MPICH does not fill in. */
void expects_exactly(Call *call, int64_t count, MPI_Datatype type, int peer, int tag);
/* MPI matches these apart from other messages. `deed` is STORE_DEED_SEND or STORE_DEED_RECEIVE. */
void partitioned(Call *call, StoreMpiDeed deed, int64_t count, MPI_Datatype type, int peer,
                 int tag);

/* `is_found` is NULL if the probe blocks, and `message` unless it takes the message aside. */
void probed(Call *call, const int *is_found, const MPI_Message *message, const MPI_Status *status);
/* Before MPI_Mrecv or MPI_Imrecv. The second must follow, whatever the outcome. */
Request *message_claim(const MPI_Message *message);
void message_received(Call *call, Request *claimed, int error, const MPI_Status *status);

void put(Call *call, int64_t count, MPI_Datatype type, int target);
void got(Call *call, int64_t count, MPI_Datatype type, int target);

/* `status` is NULL if the read has only begun. */
void file_read(Call *call, bool is_collective, int64_t count, MPI_Datatype type,
               const MPI_Status *status);
void file_written(Call *call, bool is_collective, int64_t count, MPI_Datatype type);

#pragma GCC visibility pop
