#include "agent/mpi/wrappers/requests.h"

static Index by_handle;
static Index by_envelope; /* receives with no wildcard that have yet to get their ordinal */
static Request *spares;
static _Atomic uint64_t serials; /* changed only under the lock */
static uint64_t postings;

_Atomic size_t requests_unnumbered;

uint64_t requests_made(void)
{
    return atomic_load_explicit(&serials, memory_order_relaxed);
}

static Request *take_spare(void)
{
    LOCK_TABLES();
    Request *spare = spares;
    if (spare)
        spares = spare->also;
    return spare;
}

Request *request_new(Communicator *communicator, const MpiDeed *deed)
{
    Request *request = take_spare() ?: tables_allocate(sizeof(*request));
    if (!request)
        return NULL;
    request->deed = *deed;
    request->communicator = communicator_hold(communicator);
    request->also = NULL;
    request->is_persistent = request->is_active = false;
    request->has_no_status = request->awaits_number = false;
    return request;
}

void request_delete(Request *request)
{
    while (request) {
        Request *also = request->also;
        communicator_release(request->communicator);
        LOCK_TABLES();
        request->also = spares;
        spares = request;
        request = also;
    }
}

static bool has_envelope(const MpiDeed *receive)
{
    return receive->communicator && receive->peer >= 0 && receive->tag != MPI_ANY_TAG;
}

static uint64_t envelope_of(const MpiDeed *receive)
{
    return mix(receive->communicator->id, (uint64_t)receive->peer << 32 | (uint32_t)receive->tag);
}

/* These four need the lock. */

static void count_unnumbered(void)
{
    atomic_store_explicit(&requests_unnumbered, by_envelope.count, memory_order_relaxed);
}

static void stop_awaiting_number(Request *request)
{
    if (!request->awaits_number)
        return;
    index_remove(&by_envelope, &request->by_envelope);
    request->awaits_number = false;
    count_unnumbered();
}

static void number_up_to(const MpiDeed *receive, uint64_t posted)
{
    if (by_envelope.count == 0 || !has_envelope(receive))
        return;
    uint64_t key = envelope_of(receive);
    for (Link *link = index_bucket(&by_envelope, key)->oldest; link; link = link->newer) {
        Request *earlier = LINKED(link, Request, by_envelope);
        if (earlier->posted > posted)
            return;
        if (link->key != key)
            continue;
        stop_awaiting_number(earlier);
        earlier->deed.ordinal = dwell_mpi_take_ordinal(
            STORE_DEED_RECEIVE, receive->communicator->id, receive->peer, receive->tag);
    }
}

static Request *find(MPI_Request handle, uint64_t made)
{
    Link *link = index_newest(&by_handle, KEY(handle));
    while (link && LINKED(link, Request, by_handle)->serial > made)
        link = link_find(link->older, KEY(handle));
    return link ? LINKED(link, Request, by_handle) : NULL;
}

void requests_number_earlier(const MpiDeed *receive)
{
    LOCK_TABLES();
    number_up_to(receive, UINT64_MAX);
}

static void start(const Call *call, Request *request)
{
    MpiDeed *deed = &request->deed;
    request->is_active = true;
    request->is_cancelled = false;
    if (deed->deed == STORE_DEED_NONE)
        return;
    if (request->is_persistent)
        deed->ordinal =
            deed->deed == STORE_DEED_COLLECTIVE ? ++request->communicator->collectives : 0;
    deed->begins = true;
    dwell_mpi_deed(call->books, deed);
    if (deed->deed != STORE_DEED_RECEIVE)
        return;
    LOCK_TABLES();
    request->posted = ++postings;
    if (deed->ordinal == 0 && has_envelope(deed) && !request->awaits_number) {
        index_add(&by_envelope, &request->by_envelope, envelope_of(deed));
        request->awaits_number = true;
        count_unnumbered();
    }
}

void request_post(Call *call, Request *request)
{
    request->is_persistent = call->form == FORM_PERSISTENT;
    request->made_on = call->handle;
    if (!request->is_persistent)
        start(call, request);
    LOCK_TABLES();
    if (call->made) {
        call->made->also = request;
        return;
    }
    call->made = request;
    request->serial = requests_made() + 1;
    atomic_store_explicit(&serials, request->serial, memory_order_relaxed);
    index_add(&by_handle, &request->by_handle, KEY(*call->request));
}

void request_perform(Call *call, MpiDeed *deed)
{
    if (call->form != FORM_BLOCKING) {
        Request *request = request_new(call->communicator, deed);
        if (request)
            request_post(call, request);
    } else if (deed->deed != STORE_DEED_NONE) {
        call_does_at_once(call, deed);
    }
}

static Request *find_persistent(MPI_Request handle)
{
    LOCK_TABLES();
    Request *request = find(handle, UINT64_MAX);
    return request && request->is_persistent ? request : NULL;
}

bool request_was_made_on(MPI_Request handle, MPI_Comm *communicator)
{
    const Request *request = find_persistent(handle);
    if (request)
        *communicator = request->made_on;
    return request != NULL;
}

void requests_start(const Call *call, int count, const MPI_Request *handles)
{
    for (int i = 0; i < count; i++) {
        Request *request = find_persistent(handles[i]);
        if (request)
            start(call, request);
    }
}

/* Returns false if it is for more than a peer, so that nothing can be added. */
static bool await(const Call *call, StoreMpiNeed need, bool is_alone, Request *request)
{
    const MpiDeed *deed = &request->deed;
    if (!request->is_active || deed->deed == STORE_DEED_NONE)
        return true;
    bool is_collective = deed->deed == STORE_DEED_COLLECTIVE;
    if (!is_collective && deed->peer >= 0) {
        dwell_mpi_awaits_peer(call->books, need, deed->peer);
        return true;
    }
    if (deed->communicator && is_collective && is_alone)
        dwell_mpi_awaits_group(call->books, STORE_NEEDS_COLLECTIVE, deed->communicator,
                               deed->ordinal);
    else if (deed->communicator &&
             (is_alone || need == STORE_NEEDS_ALL || request->communicator == &communicator_world))
        dwell_mpi_awaits_group(call->books, STORE_NEEDS_ANY, deed->communicator, 0);
    else
        dwell_mpi_awaits_peer(call->books, STORE_NEEDS_UNKNOWN, -1);
    return false;
}

void requests_await(const Call *call, StoreMpiNeed need, int count, const MPI_Request *handles)
{
    LOCK_TABLES();
    for (int i = 0; i < count; i++) {
        if (handles[i] == MPI_REQUEST_NULL)
            continue;
        Request *request = find(handles[i], UINT64_MAX);
        if (!request) {
            dwell_mpi_awaits_peer(call->books, STORE_NEEDS_UNKNOWN, -1);
            return;
        }
        for (; request; request = request->also)
            if (!await(call, need, count == 1, request))
                return;
    }
}

/* Returns false if nothing is known to have arrived. */
static bool settle_receive(Request *request, const MPI_Status *status, MpiDeed *deed)
{
    LOCK_TABLES();
    *deed = request->deed;
    bool is_cancelled = status && !request->has_no_status && status_is_cancelled(status);
    if (status && !request->has_no_status && !is_cancelled) {
        deed->peer = communicator_world_rank(request->communicator, status->MPI_SOURCE);
        deed->tag = status->MPI_TAG;
        deed->received_bytes = status_bytes(status);
    }
    if (!is_cancelled && deed->ordinal == 0) {
        /* One that is freed unseen still takes a message, and so a number. */
        number_up_to(deed, status ? request->posted - 1 : request->posted);
    }
    stop_awaiting_number(request);
    /* It was described when it was made, which may have been before that message. */
    if (request->communicator->has_missed_message)
        deed->communicator = NULL;
    return status && !is_cancelled;
}

static void end(const Call *call, Request *request, const MPI_Status *status)
{
    MpiDeed deed;
    request->is_active = false;
    if (request->deed.deed == STORE_DEED_NONE)
        return;
    if (request->deed.deed != STORE_DEED_RECEIVE) {
        deed = request->deed;
        if (deed.deed == STORE_DEED_SEND && request->is_cancelled && status &&
            status_is_cancelled(status))
            dwell_mpi_return_ordinal(call->books, &deed);
    } else if (!settle_receive(request, status, &deed)) {
        /* One that is freed while it is active may still take a message. */
        if (status || request->is_cancelled)
            dwell_mpi_withdraw_receive(call->books);
        else if (deed.communicator && !has_envelope(&deed))
            request->communicator->has_missed_message = true;
        return;
    }
    deed.begins = false;
    deed.ends = true;
    dwell_mpi_deed(call->books, &deed);
}

static void finish(const Call *call, MPI_Request handle, uint64_t made, const MPI_Status *status,
                   bool frees)
{
    Request *request;
    {
        LOCK_TABLES();
        request = find(handle, made);
        if (!request)
            return;
        frees |= !request->is_persistent;
        if (frees)
            index_remove(&by_handle, &request->by_handle);
    }
    for (Request *part = request; part && part->is_active; part = part->also)
        end(call, part, status);
    if (frees)
        request_delete(request);
}

void request_complete(const Call *call, MPI_Request handle, uint64_t made, const MPI_Status *status)
{
    if (handle != MPI_REQUEST_NULL)
        finish(call, handle, made, status, false);
}

void request_free(const Call *call, MPI_Request handle, uint64_t made)
{
    finish(call, handle, made, NULL, true);
}

void request_cancel(MPI_Request handle)
{
    LOCK_TABLES();
    Request *request = find(handle, UINT64_MAX);
    if (!request)
        return;
    request->is_cancelled = true;
    stop_awaiting_number(request);
}
