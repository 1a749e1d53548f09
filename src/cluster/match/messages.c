#include "cluster/match/messages.h"

#include "cluster/match/waits.h"

struct Messages {
    GHashTable *flights;
    size_t limit;
    MessageVisitor *visit;
    void *context;
    int64_t sides; /* sends and receives so far, less those that were paired */
};

typedef struct {
    Pending pending;
    Side send;
    Side receive;
    Call *probe; /* the first that found it */
    bool send_has_begun;
    bool send_has_ended;
    bool is_paired;
} Flight;

static void flight_free(void *entry)
{
    Flight *flight = entry;
    call_release(flight->send.call);
    call_release(flight->receive.call);
    call_release(flight->probe);
    g_free(flight);
}

Messages *messages_new(size_t limit, MessageVisitor *visit, void *context)
{
    Messages messages = {pending_table_new(flight_free), limit, visit, context, 0};
    return g_memdup2(&messages, sizeof messages);
}

/* False if the flight has such a step already: then its key stands for two messages. */
static bool add_step(Flight *flight, const StoreMpiStep *step, const Side *side)
{
    if (step->deed == STORE_DEED_PROBE) {
        if (!flight->probe)
            flight->probe = call_hold(side->call);
        return true;
    }
    if (step->deed == STORE_DEED_RECEIVE) {
        if (flight->receive.part)
            return false;
        flight->receive = *side;
        call_hold(side->call);
        return true;
    }
    if ((step->begins && flight->send_has_begun) || (step->ends && flight->send_has_ended))
        return false;
    Call *ending = step->ends ? call_hold(side->call) : flight->send.call;
    if (step->begins || !flight->send.part)
        flight->send = *side;
    flight->send.call = ending;
    flight->send_has_begun |= step->begins;
    flight->send_has_ended |= step->ends;
    return true;
}

/* Such a send is local: it lasts as long as its copy, whatever the receiver does. */
static bool is_buffered(const Side *send)
{
    const char *call = side_posted_site(send)->call;
    return strncmp(call, "MPI_Bsend", strlen("MPI_Bsend")) == 0 ||
           strncmp(call, "MPI_Ibsend", strlen("MPI_Ibsend")) == 0;
}

/* Draws what follows from the steps so far. False once no more can. */
static bool advance(Messages *messages, Flight *flight)
{
    if (!flight->send.part)
        return true;
    if (flight->receive.part && flight->send.bytes != flight->receive.bytes)
        return false; /* The two ranks have counted differently, as racing threads do. */
    call_blame(flight->probe, &flight->send, STORE_LATE_SENDER);
    if (!flight->receive.part)
        return true;
    if (!flight->is_paired) {
        messages->visit(&flight->send, &flight->receive, flight->pending.key.tag,
                        messages->context);
        messages->sides -= 1 + flight->send_has_begun;
    }
    flight->is_paired = true;
    call_blame(flight->receive.call, &flight->send, STORE_LATE_SENDER);
    call_suspect_absence(flight->receive.call, &flight->send, STORE_LATE_SENDER);
    if (flight->send.call && !is_buffered(&flight->send)) {
        call_blame(flight->send.call, &flight->receive, STORE_LATE_RECEIVER);
        call_suspect_absence(flight->send.call, &flight->receive, STORE_LATE_RECEIVER);
    }
    return !flight->send_has_ended;
}

void messages_take(Messages *messages, uint32_t world, const StoreMpiStep *step, const Side *side,
                   bool may_follow)
{
    bool sends = step->deed == STORE_DEED_SEND;
    if (step->deed == STORE_DEED_RECEIVE && !step->ends)
        return;
    messages->sides += sends ? step->begins : step->deed == STORE_DEED_RECEIVE;
    if (step->ordinal == 0 || step->communicator == 0)
        return;
    PendingKey key = {
        .communicator = step->communicator,
        .ordinal = step->ordinal,
        .world = world,
        .from = sends ? side->rank : step->peer,
        .to = sends ? step->peer : side->rank,
        .tag = step->tag,
    };
    Flight *flight = g_hash_table_lookup(messages->flights, &key);
    if (!flight && !may_follow)
        return;
    if (!flight) {
        if (g_hash_table_size(messages->flights) >= messages->limit)
            pending_table_thin_out(messages->flights);
        flight = g_new(Flight, 1);
        *flight = (Flight){.pending = {key, side->end_ns}};
        g_hash_table_add(messages->flights, flight);
    }
    if (!add_step(flight, step, side) || !advance(messages, flight))
        g_hash_table_remove(messages->flights, &key);
}

int64_t messages_finish(Messages *messages)
{
    int64_t alone = messages->sides;
    g_hash_table_unref(messages->flights);
    g_free(messages);
    return alone;
}
