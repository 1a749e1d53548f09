/* A non-blocking deed has a record in the call that began it and one in the call that ended it,
 * with the same request. If only one of those calls is here, the deed looks like a blocking one of
 * that. */
#include "output/exports/otf2/events.h"

#include "output/exports/otf2/spool.h"

/* Each is the index of a step. That of the one that ends a deed serves as its request. */
typedef struct {
    unsigned first; /* of the call that began it */
    unsigned last;
} Request;

typedef struct {
    const EventSource *source;
    OTF2_EvtWriter *out;
    OTF2_AttributeList *attributes;
    const StoreRank *rank;
    const SpooledStep *steps;
    unsigned count;
    GArray *requests; /* in the order in which they began */
    unsigned next_request;
    bool *has_request; /* by step */
} Writer;

static const StoreMpiStep *step_at(const Writer *writer, unsigned index)
{
    return &writer->steps[index].laid.step;
}

static bool is_whole(const Writer *writer, unsigned index)
{
    return pairing_is_whole(writer->source->pairing, writer->steps[index].serial);
}

static OTF2_CollectiveOp operation_of(const Writer *writer, const StoreMpiStep *step)
{
    return definitions_site(writer->source->definitions, step->posted_site_id ?: step->site_id)
        ->operation;
}

/* The first step of the call that began a deed; `last` itself if that is not here. */
static unsigned find_posting(const Writer *writer, unsigned last)
{
    const StoreMpiStep *ending = step_at(writer, last);
    unsigned low = 0, high = last;
    while (low < high) {
        unsigned middle = low + (high - low) / 2;
        if (step_at(writer, middle)->start_ns < ending->posted_ns)
            low = middle + 1;
        else
            high = middle;
    }
    const LaidStep *found = &writer->steps[low].laid;
    bool is_it = found->is_first && found->step.start_ns == ending->posted_ns &&
                 found->step.site_id == ending->posted_site_id;
    return is_it ? low : last;
}

/* Likewise, the step of that call that began a send. */
static unsigned find_send(const Writer *writer, unsigned first, unsigned last)
{
    const StoreMpiStep *ending = step_at(writer, last);
    for (unsigned i = first; i < last && (i == first || !writer->steps[i].laid.is_first); i++) {
        const StoreMpiStep *step = step_at(writer, i);
        if (step->deed == STORE_DEED_SEND && step->begins && !writer->has_request[i] &&
            step->peer == ending->peer && step->tag == ending->tag &&
            step->communicator == ending->communicator && step->ordinal == ending->ordinal)
            return i;
    }
    return last;
}

/* Readers take receives in the order of their requests, even within one MPI_Startall. */
static int by_beginning(const void *left, const void *right, void *writer)
{
    const Request *a = left, *b = right;
    if (a->first != b->first)
        return a->first < b->first ? -1 : 1;
    int64_t one = step_at(writer, a->last)->ordinal, other = step_at(writer, b->last)->ordinal;
    return (one > other) - (one < other);
}

static void find_requests(Writer *writer)
{
    for (unsigned last = 0; last < writer->count; last++) {
        const StoreMpiStep *step = step_at(writer, last);
        if (!step->ends || step->begins)
            continue;
        bool sends = step->deed == STORE_DEED_SEND;
        unsigned first = find_posting(writer, last);
        first = sends ? find_send(writer, first, last) : first;
        if (first == last || !is_whole(writer, sends ? first : last) ||
            (step->deed == STORE_DEED_COLLECTIVE && operation_of(writer, step) == NO_OPERATION))
            continue;
        g_array_append_val(writer->requests, ((Request){first, last}));
        writer->has_request[last] = true;
        writer->has_request[first] |= sends;
    }
    g_array_sort_with_data(writer->requests, by_beginning, writer);
}

/* Where a step's deed went. */
typedef struct {
    const Communicator *communicator; /* NULL if it is unknown */
    int32_t peer;                     /* its place there, or -1 */
} Address;

static Address address_of(const Writer *writer, const StoreMpiStep *step)
{
    const Communicator *communicator =
        places_find(writer->source->places, writer->rank, step->communicator);
    return (Address){communicator,
                     communicator ? communicator_place(communicator, step->peer) : -1};
}

static void write_request(const Writer *writer, Request request, int64_t time_ns)
{
    const StoreMpiStep *step = step_at(writer, request.last);
    if (step->deed == STORE_DEED_RECEIVE) {
        OTF2_EvtWriter_MpiIrecvRequest(writer->out, NULL, time_ns, request.last);
    } else if (step->deed == STORE_DEED_COLLECTIVE) {
        OTF2_EvtWriter_NonBlockingCollectiveRequest(writer->out, NULL, time_ns, request.last);
    } else {
        Address to = address_of(writer, step);
        OTF2_EvtWriter_MpiIsend(writer->out, NULL, time_ns, to.peer, to.communicator->index,
                                step->tag, step->sent_bytes, request.last);
    }
}

static bool is_one_sided(const StoreMpiStep *step, Address address)
{
    return (step->deed == STORE_DEED_PUT || step->deed == STORE_DEED_GET) && address.peer >= 0;
}

static bool is_blocking_collective(const Writer *writer, unsigned index)
{
    const StoreMpiStep *step = step_at(writer, index);
    return step->deed == STORE_DEED_COLLECTIVE && is_whole(writer, index) &&
           !writer->has_request[index] && operation_of(writer, step) != NO_OPERATION;
}

static void write_beginning(Writer *writer, unsigned index)
{
    int64_t time_ns = writer->steps[index].laid.start_ns;
    for (; writer->next_request < writer->requests->len; writer->next_request++) {
        Request request = g_array_index(writer->requests, Request, writer->next_request);
        if (request.first != index)
            break;
        write_request(writer, request, time_ns);
    }
    const StoreMpiStep *step = step_at(writer, index);
    Address to = address_of(writer, step);
    if (step->deed == STORE_DEED_SEND && is_whole(writer, index) && !writer->has_request[index]) {
        OTF2_EvtWriter_MpiSend(writer->out, NULL, time_ns, to.peer, to.communicator->index,
                               step->tag, step->sent_bytes);
    } else if (is_one_sided(step, to)) {
        OTF2_RmaWinRef window = definitions_window(writer->source->definitions, to.communicator);
        (step->deed == STORE_DEED_PUT ? OTF2_EvtWriter_RmaPut : OTF2_EvtWriter_RmaGet)(
            writer->out, NULL, time_ns, window, to.peer, step->sent_bytes + step->received_bytes,
            index);
    } else if (step->begins && is_blocking_collective(writer, index)) {
        OTF2_EvtWriter_MpiCollectiveBegin(writer->out, NULL, time_ns);
    }
}

static void write_collective_end(const Writer *writer, unsigned index, Address root)
{
    const StoreMpiStep *step = step_at(writer, index);
    int64_t time_ns = writer->steps[index].laid.end_ns;
    uint32_t place = root.peer < 0 ? OTF2_COLLECTIVE_ROOT_NONE : (uint32_t)root.peer;
    if (writer->has_request[index]) {
        OTF2_EvtWriter_NonBlockingCollectiveComplete(
            writer->out, NULL, time_ns, operation_of(writer, step), root.communicator->index, place,
            step->sent_bytes, step->received_bytes, index);
    } else if (is_blocking_collective(writer, index)) {
        if (!step->begins) /* A call may end several, and these must not nest. */
            OTF2_EvtWriter_MpiCollectiveBegin(writer->out, NULL, time_ns);
        OTF2_EvtWriter_MpiCollectiveEnd(writer->out, NULL, time_ns, operation_of(writer, step),
                                        root.communicator->index, place, step->sent_bytes,
                                        step->received_bytes);
    }
}

static void write_ending(const Writer *writer, unsigned index)
{
    const StoreMpiStep *step = step_at(writer, index);
    int64_t time_ns = writer->steps[index].laid.end_ns;
    Address from = address_of(writer, step);
    bool has_request = writer->has_request[index];
    if (!step->ends || !from.communicator)
        return;
    if (step->deed == STORE_DEED_COLLECTIVE)
        write_collective_end(writer, index, from);
    else if (step->deed == STORE_DEED_SEND && has_request)
        OTF2_EvtWriter_MpiIsendComplete(writer->out, NULL, time_ns, index);
    else if (step->deed == STORE_DEED_RECEIVE && has_request)
        OTF2_EvtWriter_MpiIrecv(writer->out, NULL, time_ns, from.peer, from.communicator->index,
                                step->tag, step->received_bytes, index);
    else if (step->deed == STORE_DEED_RECEIVE && is_whole(writer, index))
        OTF2_EvtWriter_MpiRecv(writer->out, NULL, time_ns, from.peer, from.communicator->index,
                               step->tag, step->received_bytes);
    else if (is_one_sided(step, from))
        OTF2_EvtWriter_RmaOpCompleteBlocking(
            writer->out, NULL, time_ns,
            definitions_window(writer->source->definitions, from.communicator), index);
}

/* Returns the first step of the next call. */
static unsigned write_call(Writer *writer, unsigned first)
{
    const LaidStep *call = &writer->steps[first].laid;
    const SiteDefinition *site = definitions_site(writer->source->definitions, call->step.site_id);
    OTF2_AttributeList_AddStringRef(writer->attributes, ATTRIBUTE_CALLER, site->caller);
    if (site->line != OTF2_UNDEFINED_SOURCE_CODE_LOCATION)
        OTF2_AttributeList_AddSourceCodeLocationRef(writer->attributes, ATTRIBUTE_LINE, site->line);
    if (call->step.calls > 1)
        OTF2_AttributeList_AddUint64(writer->attributes, ATTRIBUTE_POLLS, call->step.calls);
    if (call->is_unfinished)
        OTF2_AttributeList_AddUint8(writer->attributes, ATTRIBUTE_UNFINISHED, true);
    OTF2_EvtWriter_Enter(writer->out, writer->attributes, call->start_ns, site->region);
    unsigned end = first;
    do
        write_beginning(writer, end++);
    while (end < writer->count && !writer->steps[end].laid.is_first);
    for (unsigned i = first; i < end; i++)
        write_ending(writer, i);
    OTF2_EvtWriter_Leave(writer->out, NULL, call->end_ns, site->region);
    return end;
}

void events_write(const EventSource *source, const GArray *steps, OTF2_EvtWriter *out)
{
    const SpooledStep *first = (const SpooledStep *)steps->data, *last = first + steps->len - 1;
    g_autoptr(GArray) requests = g_array_new(false, false, sizeof(Request));
    g_autofree bool *has_request = g_new0(bool, steps->len);
    Writer writer = {
        .source = source,
        .out = out,
        .attributes = OTF2_AttributeList_New(),
        .rank = result_rank_at(source->result, first->laid.step.site_id),
        .steps = first,
        .count = steps->len,
        .requests = requests,
        .has_request = has_request,
    };
    find_requests(&writer);
    OTF2_RegionRef program = definitions_program(source->definitions, writer.rank->process_id);
    OTF2_EvtWriter_Enter(out, NULL, first->laid.start_ns, program);
    for (unsigned index = 0; index < writer.count;)
        index = write_call(&writer, index);
    OTF2_EvtWriter_Leave(out, NULL, last->laid.end_ns, program);
    OTF2_AttributeList_Delete(writer.attributes);
}
