/* A wrapper's state from its entry to its return. The functions in the table take it first. */
#pragma once

#include "agent/mpi/wrappers/communicators.h"

typedef enum {
    FORM_BLOCKING,
    FORM_IMMEDIATE,  /* it begins its deeds, and gives a request */
    FORM_PERSISTENT, /* it gives a request that MPI_Start begins */
} Form;

typedef struct Request Request;

typedef struct {
    MpiCall *books; /* NULL once it has been left */
    Form form;
    bool is_fruitless;
    bool has_two_deeds;
    const MPI_Request *request; /* unless it is blocking */
    Request *made;              /* the record of that request */
    Communicator *communicator; /* held */
    MPI_Comm handle;            /* if the call is on one that is not known */
    bool is_on_stranger;
} Call;

/* Before the real call, when the handle may still be any rubbish. */
HOT void call_on(Call *call, MPI_Comm handle)
{
    call->communicator = handle == MPI_COMM_WORLD
                             ? &communicator_world
                             : communicator_find(OWNER_COMMUNICATOR, KEY(handle));
    call->handle = handle;
    call->is_on_stranger = call->communicator == &communicator_unknown;
}

HOT void call_on_window(Call *call, MPI_Win window)
{
    call->communicator = communicator_find(OWNER_WINDOW, KEY(window));
}

HOT void call_on_file(Call *call, MPI_File file)
{
    call->communicator = communicator_find(OWNER_FILE, KEY(file));
}

/* After the real call has accepted its arguments. */
HOT void call_accept(Call *call)
{
    if (__builtin_expect(call->is_on_stranger, false))
        call->communicator = communicator_adopt(call->handle);
}

HOT void call_leave(Call *call)
{
    if (call->is_fruitless)
        dwell_mpi_leave_fruitless(call->books);
    else if (call->books)
        dwell_mpi_leave(call->books);
    communicator_release(call->communicator);
}

/* `peer` is a rank of the call's communicator, or a wildcard. */
HOT void call_awaits(const Call *call, int peer)
{
    if (call->form != FORM_BLOCKING || peer == MPI_PROC_NULL)
        return;
    int32_t rank = communicator_world_rank(call->communicator, peer);
    if (peer == MPI_ANY_SOURCE && call->communicator->books.id)
        dwell_mpi_awaits_group(call->books, STORE_NEEDS_ANY, &call->communicator->books, 0);
    else
        dwell_mpi_awaits_peer(call->books, rank < 0 ? STORE_NEEDS_UNKNOWN : STORE_NEEDS_ALL, rank);
}

HOT void call_awaits_everyone(const Call *call)
{
    Communicator *communicator = call->communicator;
    if (call->form == FORM_BLOCKING && communicator->books.id)
        dwell_mpi_awaits_group(call->books, STORE_NEEDS_COLLECTIVE, &communicator->books,
                               communicator->collectives + 1);
}

/* In place: a copy would wait for every earlier store, and so for MPI's to the peer's memory. */
HOT void describe_deed(MpiDeed *deed, const Call *call, StoreMpiDeed kind, int peer, int tag)
{
    *deed = (MpiDeed){.deed = kind, .tag = tag};
    deed->peer = communicator_world_rank(call->communicator, peer);
    bool is_inward = kind == STORE_DEED_RECEIVE || kind == STORE_DEED_PROBE;
    if (!is_inward || !call->communicator->has_missed_message)
        deed->communicator = communicator_books(call->communicator);
}

HOT void call_does_at_once(const Call *call, MpiDeed *deed)
{
    deed->begins = deed->ends = true;
    dwell_mpi_deed(call->books, deed);
}

HOT void call_passes_message(Call *call, MpiDeed *deed)
{
    if (call->has_two_deeds) {
        call_does_at_once(call, deed);
    } else {
        dwell_mpi_leave_with(call->books, deed);
        call->books = NULL;
    }
}

/* The program's, unless it wants none. */
HOT MPI_Status *status_or(MPI_Status *status, MPI_Status *own)
{
    return status == MPI_STATUS_IGNORE ? own : status;
}
