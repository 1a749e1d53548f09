/* Point-to-point and one-sided transfers, and files'. All follow a real call that has succeeded. */
#pragma once

#include "agent/mpi/wrappers/requests.h"
#include "agent/mpi/wrappers/types.h"

#pragma GCC visibility push(hidden)

void sends_later(Call *call, int64_t count, MPI_Datatype type, int peer, int tag);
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

HOT void describe_transfer(MpiDeed *deed, const Call *call, StoreMpiDeed kind, int64_t count,
                           MPI_Datatype type, int peer, int tag)
{
    describe_deed(deed, call, peer == MPI_PROC_NULL ? STORE_DEED_NONE : kind, peer, tag);
    bool is_outward = kind == STORE_DEED_SEND || kind == STORE_DEED_PUT;
    if (peer != MPI_PROC_NULL)
        *(is_outward ? &deed->sent_bytes : &deed->received_bytes) = type_bytes(count, type);
}

HOT void sent(Call *call, int64_t count, MPI_Datatype type, int peer, int tag)
{
    if (call->form != FORM_BLOCKING) {
        sends_later(call, count, type, peer, tag);
    } else if (peer != MPI_PROC_NULL) {
        MpiDeed deed;
        describe_transfer(&deed, call, STORE_DEED_SEND, count, type, peer, tag);
        call_passes_message(call, &deed);
    }
}

HOT void received(Call *call, const MPI_Status *status)
{
    if (status->MPI_SOURCE == MPI_PROC_NULL)
        return;
    MpiDeed deed;
    describe_deed(&deed, call, STORE_DEED_RECEIVE, status->MPI_SOURCE, status->MPI_TAG);
    deed.received_bytes = status_bytes(status);
    if (atomic_load_explicit(&requests_unnumbered, memory_order_relaxed) > 0)
        requests_number_earlier(&deed);
    call_passes_message(call, &deed);
}
