/* What each request stands for, from the call that makes it to the one that completes or frees it.
 *
 * A handle need not be unique: both MPIs give the same one for all that is over at once, and under
 * threads one is given again before the call that completed it is back in its wrapper. So a call
 * notes `requests_made()` before it goes into MPI, and means the newest record up to then. */
#pragma once

#include "agent/mpi/wrappers/call.h"

struct Request {
    MpiDeed deed;               /* STORE_DEED_NONE if it is to or from MPI_PROC_NULL */
    Communicator *communicator; /* held */
    MPI_Comm made_on;           /* if it is persistent */
    Request *also;              /* a second deed of the same request */
    bool is_persistent;
    bool is_active;
    bool is_cancelled;  /* if MPI was in time */
    bool has_no_status; /* so a receive is taken to be what was asked for */
    bool awaits_number;
    uint64_t serial; /* its place among all requests that were made */
    uint64_t posted; /* and among all that were started */
    Link by_handle;
    Link by_envelope;
};

#pragma GCC visibility push(hidden)

/* The first returns NULL for lack of memory. The second files the record under the call's
 * request, and starts it unless it is persistent. */
Request *request_new(Communicator *communicator, const MpiDeed *deed);
void request_post(Call *call, Request *request);
void request_delete(Request *request);

/* Does the deed in the way that the call's form says. */
void request_perform(Call *call, MpiDeed *deed);

uint64_t requests_made(void);
void requests_start(const Call *call, int count, const MPI_Request *handles);
/* Fails unless it is a persistent request. */
bool request_was_made_on(MPI_Request handle, MPI_Comm *communicator);
void requests_await(const Call *call, StoreMpiNeed need, int count, const MPI_Request *handles);

/* Without a status, the request was freed or has failed. */
void request_complete(const Call *call, MPI_Request handle, uint64_t made,
                      const MPI_Status *status);
void request_free(const Call *call, MPI_Request handle, uint64_t made);
void request_cancel(MPI_Request handle);

/* MPI matches receives in the order of their posting, whichever ends first. So before a message is
 * numbered, this numbers the unfinished receives that asked for exactly its sender and tag. */
void requests_number_earlier(const MpiDeed *receive);
extern _Atomic size_t requests_unnumbered; /* while it is 0, there are none */

#pragma GCC visibility pop
