#include "agent/mpi/wrappers/messages.h"

#include "agent/mpi/wrappers/collectives.h"

/* What MPI_Mprobe has taken aside, by its MPI_Message. */
static Index probed_messages;

void sends_later(Call *call, int64_t count, MPI_Datatype type, int peer, int tag)
{
    MpiDeed deed;
    describe_transfer(&deed, call, STORE_DEED_SEND, count, type, peer, tag);
    request_perform(call, &deed);
}

void expects(Call *call, int peer, int tag)
{
    MpiDeed deed;
    describe_transfer(&deed, call, STORE_DEED_RECEIVE, 0, 0, peer, tag);
    request_perform(call, &deed);
}

static void post_without_status(Call *call, const MpiDeed *deed)
{
    Request *request = request_new(call->communicator, deed);
    if (!request)
        return;
    request->has_no_status = true;
    request_post(call, request);
}

void expects_exactly(Call *call, int64_t count, MPI_Datatype type, int peer, int tag)
{
    MpiDeed deed;
    describe_transfer(&deed, call, STORE_DEED_RECEIVE, count, type, peer, tag);
    if (peer != MPI_PROC_NULL && (peer == MPI_ANY_SOURCE || tag == MPI_ANY_TAG)) {
        call->communicator->has_missed_message = true;
        deed.communicator = NULL;
    }
    post_without_status(call, &deed);
}

void partitioned(Call *call, StoreMpiDeed kind, int64_t count, MPI_Datatype type, int peer, int tag)
{
    MpiDeed deed;
    describe_transfer(&deed, call, kind, count, type, peer, tag);
    deed.communicator = NULL;
    post_without_status(call, &deed);
}

static void set_aside(const Call *call, const MpiDeed *probe, MPI_Message message)
{
    Request *request = request_new(call->communicator, probe);
    if (!request)
        return;
    request->deed.deed = STORE_DEED_RECEIVE;
    LOCK_TABLES();
    index_add(&probed_messages, &request->by_handle, KEY(message));
}

void probed(Call *call, const int *is_found, const MPI_Message *message, const MPI_Status *status)
{
    call->is_fruitless = is_found && !*is_found;
    if (call->is_fruitless || status->MPI_SOURCE == MPI_PROC_NULL)
        return;
    MpiDeed deed;
    describe_deed(&deed, call, STORE_DEED_PROBE, status->MPI_SOURCE, status->MPI_TAG);
    requests_number_earlier(&deed);
    if (message && deed.communicator)
        deed.ordinal =
            dwell_mpi_take_ordinal(STORE_DEED_RECEIVE, deed.communicator->id, deed.peer, deed.tag);
    if (message)
        set_aside(call, &deed, *message);
    call_does_at_once(call, &deed);
}

Request *message_claim(const MPI_Message *message)
{
    LOCK_TABLES();
    Link *link = message ? index_newest(&probed_messages, KEY(*message)) : NULL;
    if (!link)
        return NULL;
    index_remove(&probed_messages, link);
    return LINKED(link, Request, by_handle);
}

void message_received(Call *call, Request *claimed, int error, const MPI_Status *status)
{
    if (!claimed)
        return;
    if (!message_has_arrived(error)) {
        LOCK_TABLES();
        index_add(&probed_messages, &claimed->by_handle, claimed->by_handle.key);
    } else if (call->form == FORM_BLOCKING) {
        claimed->deed.received_bytes = status_bytes(status);
        call_does_at_once(call, &claimed->deed);
        request_delete(claimed);
    } else {
        request_post(call, claimed);
    }
}

/* It counts at once, though a later call may have to flush it. */
static void access_window(Call *call, StoreMpiDeed kind, int64_t count, MPI_Datatype type,
                          int target)
{
    MpiDeed deed;
    describe_transfer(&deed, call, kind, count, type, target, 0);
    if (deed.deed != STORE_DEED_NONE)
        call_does_at_once(call, &deed);
}

void put(Call *call, int64_t count, MPI_Datatype type, int target)
{
    access_window(call, STORE_DEED_PUT, count, type, target);
}

void got(Call *call, int64_t count, MPI_Datatype type, int target)
{
    access_window(call, STORE_DEED_GET, count, type, target);
}

static void access_file(Call *call, bool is_collective, int64_t written, int64_t read)
{
    if (is_collective)
        took_part(call, NO_ROOT, written, read);
    else
        call_does_at_once(call,
                          &(MpiDeed){.peer = -1, .sent_bytes = written, .received_bytes = read});
}

void file_read(Call *call, bool is_collective, int64_t count, MPI_Datatype type,
               const MPI_Status *status)
{
    int64_t bytes = type_bytes(count, type);
    if (status && bytes > 0 && (uint64_t)status_bytes(status) < (uint64_t)bytes)
        bytes = status_bytes(status);
    access_file(call, is_collective, 0, bytes);
}

void file_written(Call *call, bool is_collective, int64_t count, MPI_Datatype type)
{
    access_file(call, is_collective, type_bytes(count, type), 0);
}
