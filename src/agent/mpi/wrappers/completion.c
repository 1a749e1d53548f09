#include "agent/mpi/wrappers/completion.h"

#include <stdlib.h>
#include <string.h>

#include "agent/mpi/wrappers/requests.h"

/* A loop that waits for any of n requests makes n calls. Naming them all each time is too dear. */
enum {
    MOST_ALTERNATIVES = 64
};

static void remember(Completion *completion, const Call *call, StoreMpiNeed need, int count,
                     const MPI_Request *handles, int status_count)
{
    completion->count = handles && count > 0 ? count : 0;
    completion->made = requests_made();
    completion->handles = completion->few_handles;
    completion->statuses = completion->few_statuses;
    completion->memory = NULL;
    if (completion->count > COMPLETION_FEW) {
        completion->memory =
            tables_allocate(status_count * sizeof(MPI_Status) + count * sizeof(MPI_Request));
        if (completion->memory) {
            completion->statuses = completion->memory;
            completion->handles = (MPI_Request *)(completion->statuses + status_count);
        } else {
            completion->count = 0;
        }
    }
    if (completion->count == 0)
        return;
    memcpy(completion->handles, handles, count * sizeof(MPI_Request));
    if (need == STORE_NEEDS_ALL || count <= MOST_ALTERNATIVES)
        requests_await(call, need, count, handles);
}

MPI_Status *completion_of_one(Completion *completion, const Call *call, int count,
                              const MPI_Request *handles, MPI_Status *status)
{
    remember(completion, call, count == 1 ? STORE_NEEDS_ALL : STORE_NEEDS_ANY, count, handles, 1);
    return completion->statuses = status_or(status, completion->statuses);
}

MPI_Status *completion_of_many(Completion *completion, const Call *call, StoreMpiNeed need,
                               int count, const MPI_Request *handles, MPI_Status *statuses)
{
    bool is_ignored = statuses == MPI_STATUSES_IGNORE;
    remember(completion, call, need, count, handles, is_ignored ? count : 0);
    if (!is_ignored || completion->count == 0)
        completion->statuses = statuses;
    completion->may_hide_errors = IS_OPEN_MPI && is_ignored && need == STORE_NEEDS_ALL;
    for (int i = 0; completion->may_hide_errors && i < completion->count; i++)
        completion->statuses[i].MPI_ERROR = MPI_SUCCESS;
    return completion->statuses;
}

static bool has_hidden_error(const Completion *completion, const MPI_Request *handles, int index)
{
    return handles[index] != MPI_REQUEST_NULL &&
           completion->statuses[index].MPI_ERROR == MPI_ERR_TRUNCATE;
}

int raise_hidden_error(const Completion *completion, int error, MPI_Request *handles)
{
    if (error != MPI_SUCCESS || !completion->may_hide_errors)
        return error;
    for (int i = 0; i < completion->count; i++) {
        MPI_Comm communicator;
        if (!has_hidden_error(completion, handles, i) ||
            !request_was_made_on(handles[i], &communicator))
            continue;
        if (error == MPI_SUCCESS)
            real.Comm_call_errhandler(communicator, MPI_ERR_TRUNCATE);
        real.Request_free(&handles[i]);
        error = MPI_ERR_IN_STATUS;
    }
    return error;
}

static void complete(const Completion *completion, const Call *call, int index, int error,
                     const MPI_Status *status)
{
    if (index >= 0 && index < completion->count)
        request_complete(call, completion->handles[index], completion->made,
                         message_has_arrived(error) ? status : NULL);
}

/* After an error that says nothing of single requests, only their handles tell which are gone. */
static void complete_vanished(const Completion *completion, const Call *call,
                              const MPI_Request *handles)
{
    for (int i = 0; i < completion->count; i++)
        if (handles[i] == MPI_REQUEST_NULL)
            complete(completion, call, i, MPI_ERR_OTHER, NULL);
}

static void completion_end(Completion *completion)
{
    if (completion->memory)
        free(completion->memory);
}

void completed_one(Completion *completion, Call *call, int error, const MPI_Request *handles,
                   const int *is_done, const int *index)
{
    if (!message_has_arrived(error))
        complete_vanished(completion, call, handles);
    else if (is_done && !*is_done)
        call->is_fruitless = true;
    else
        complete(completion, call, index ? *index : 0, error, completion->statuses);
    completion_end(completion);
}

/* A status's own error is set only if the call has returned one. */
static void complete_listed(const Completion *completion, const Call *call, int error, int count,
                            const int *indices)
{
    for (int i = 0; i < count && i < completion->count; i++) {
        const MPI_Status *status = &completion->statuses[i];
        int own_error = error == MPI_SUCCESS ? error : status->MPI_ERROR;
        if (!error_is(own_error, MPI_ERR_PENDING))
            complete(completion, call, indices ? indices[i] : i, own_error, status);
    }
}

void completed_all(Completion *completion, Call *call, int error, const MPI_Request *handles,
                   const int *is_done)
{
    if (error == MPI_SUCCESS && is_done && !*is_done)
        call->is_fruitless = true;
    else if (error == MPI_SUCCESS || error_is(error, MPI_ERR_IN_STATUS))
        complete_listed(completion, call, error, completion->count, NULL);
    else
        complete_vanished(completion, call, handles);
    completion_end(completion);
}

void completed_some(Completion *completion, Call *call, int error, const int *count,
                    const int *indices)
{
    if (error == MPI_SUCCESS || error_is(error, MPI_ERR_IN_STATUS)) {
        call->is_fruitless = *count == 0;
        complete_listed(completion, call, error, *count, indices);
    }
    completion_end(completion);
}
