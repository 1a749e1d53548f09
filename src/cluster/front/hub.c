#include "cluster/front/hub.h"

#include "cluster/front/addresses.h"
#include "cluster/front/board_intake.h"
#include "cluster/front/inbox.h"
#include "cluster/link/sockets.h"
#include "record/error.h"

/* ZeroMQ asks whoever is bound here about each handshake: RFC 27, "ZAP". */
#define DOOR_ENDPOINT "inproc://zeromq.zap.01"
#define REFUSALS_ENDPOINT "inproc://refusals"

enum {
    DOOR_VERSION,
    DOOR_REQUEST_ID,
    DOOR_MECHANISM = 5,
    DOOR_KEY,
    DOOR_PARTS,
};

enum {
    KEY_TEXT_BYTES = 41,
    BACKLOG = 4096, /* a job's nodes all come at once */
};

typedef struct {
    uint8_t public[PROTOCOL_KEY_BYTES];
    uint8_t secret[PROTOCOL_KEY_BYTES];
} KeyPair;

struct Hub {
    Board *board;
    Inbox *inbox;
    KeyPair own_keys, node_keys;
    char *invitation;
    void *context;
    void *nodes, *door, *refusals;
    GThread *thread;
};

static bool holds(GBytes *part, const void *data, size_t size)
{
    g_autoptr(GBytes) expected = g_bytes_new_static(data, size);
    return g_bytes_equal(part, expected);
}

static void answer_door(Hub *hub, GPtrArray *parts)
{
    bool admits = parts->len == DOOR_PARTS &&
                  holds(parts->pdata[DOOR_MECHANISM], "CURVE", strlen("CURVE")) &&
                  holds(parts->pdata[DOOR_KEY], hub->node_keys.public, PROTOCOL_KEY_BYTES);
    sockets_send(hub->door, parts->pdata[DOOR_VERSION], ZMQ_SNDMORE);
    sockets_send(hub->door, parts->pdata[DOOR_REQUEST_ID], ZMQ_SNDMORE);
    const char *rest[] = {admits ? "200" : "400", "", "", ""}; /* then reason, user and metadata */
    for (size_t i = 0; i < G_N_ELEMENTS(rest); i++) {
        g_autoptr(GBytes) part = g_bytes_new_static(rest[i], strlen(rest[i]));
        sockets_send(hub->door, part, i + 1 < G_N_ELEMENTS(rest) ? ZMQ_SNDMORE : 0);
    }
}

static void count_refusal(Hub *hub, G_GNUC_UNUSED GPtrArray *parts)
{
    board_lock(hub->board);
    hub->board->refused_peers++;
    board_unlock(hub->board);
}

/* The first part says which connection the rest came by. */
static void answer_node(Hub *hub, GPtrArray *parts)
{
    g_autoptr(GBytes) malformed = g_bytes_new(NULL, 0);
    g_autoptr(Link__Request) request =
        board_take(hub->board, parts->len == 2 ? parts->pdata[1] : malformed, false);
    if (!request)
        return;
    Link__Answer answer = board_answer(hub->board);
    answer.sequence = request->sequence;
    if (request->body_case == LINK__REQUEST__BODY_CHUNK)
        answer.stored_bytes = inbox_take(hub->inbox, request->sender, request->chunk);
    g_autoptr(GBytes) bytes = protocol_pack(&answer.base);
    if (sockets_send(hub->nodes, parts->pdata[0], ZMQ_SNDMORE))
        sockets_send(hub->nodes, bytes, 0);
}

static void *serve(void *data)
{
    Hub *hub = data;
    void (*const handlers[])(Hub *, GPtrArray *) = {answer_door, count_refusal, answer_node};
    zmq_pollitem_t items[] = {{hub->door, .events = ZMQ_POLLIN},
                              {hub->refusals, .events = ZMQ_POLLIN},
                              {hub->nodes, .events = ZMQ_POLLIN}};
    while (zmq.poll(items, G_N_ELEMENTS(items), -1) >= 0 || errno == EINTR) {
        for (size_t i = 0; i < G_N_ELEMENTS(items); i++) {
            g_autoptr(GPtrArray) parts = items[i].revents ? sockets_receive(items[i].socket) : NULL;
            if (parts)
                handlers[i](hub, parts);
        }
    }
    return NULL;
}

static bool make_keys(KeyPair *keys)
{
    char public[KEY_TEXT_BYTES], secret[KEY_TEXT_BYTES];
    return zmq.curve_keypair(public, secret) == 0 && zmq.z85_decode(keys->public, public) &&
           zmq.z85_decode(keys->secret, secret);
}

static bool open_sockets(Hub *hub)
{
    const int refusals = ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH;
    if (!(hub->context = zmq.ctx_new()) || !(hub->door = sockets_open(hub->context, ZMQ_REP)) ||
        !(hub->refusals = sockets_open(hub->context, ZMQ_PAIR)) ||
        !(hub->nodes = sockets_open(hub->context, ZMQ_ROUTER)))
        return false;
    sockets_set(hub->nodes, ZMQ_BACKLOG, BACKLOG);
    /* ZeroMQ's own thread would wait while this queue is full. */
    sockets_set(hub->refusals, ZMQ_RCVHWM, 0);
    return zmq.bind(hub->door, DOOR_ENDPOINT) == 0 &&
           zmq.socket_monitor(hub->nodes, REFUSALS_ENDPOINT, refusals) == 0 &&
           zmq.connect(hub->refusals, REFUSALS_ENDPOINT) == 0 &&
           zmq.setsockopt(hub->nodes, ZMQ_ZAP_DOMAIN, "dwell", strlen("dwell")) == 0 &&
           zmq.setsockopt(hub->nodes, ZMQ_CURVE_SERVER, &(int){true}, sizeof(int)) == 0 &&
           zmq.setsockopt(hub->nodes, ZMQ_CURVE_SECRETKEY, hub->own_keys.secret,
                          PROTOCOL_KEY_BYTES) == 0;
}

/* Returns the endpoint with the port that it got, or NULL. */
static char *listen_at(Hub *hub, const char *endpoint)
{
    char bound[256];
    sockets_set(hub->nodes, ZMQ_IPV6, strchr(endpoint, '[') != NULL);
    if (zmq.bind(hub->nodes, endpoint) != 0 ||
        zmq.getsockopt(hub->nodes, ZMQ_LAST_ENDPOINT, bound, &(size_t){sizeof bound}) != 0)
        return NULL;
    return g_strdup(bound);
}

static bool invite(Hub *hub, const char *folder, char **wanted, GError **error)
{
    /* Of a machine's many addresses, some may not be ready for use. */
    g_autoptr(GPtrArray) endpoints = g_ptr_array_new_with_free_func(g_free);
    for (char **each = wanted; *each; each++) {
        char *bound = listen_at(hub, *each);
        if (bound)
            g_ptr_array_add(endpoints, bound);
        if (endpoints->len == 0 && !each[1]) {
            g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED, "cannot listen at %s: %s.", *each,
                        zmq.strerror(errno));
            return false;
        }
    }
    /* If loopback is down, even this machine's ranks go through the folder. */
    g_autofree char *local = listen_at(hub, "tcp://127.0.0.1:*");

    Link__Invitation invitation = LINK__INVITATION__INIT;
    invitation.version = PROTOCOL_VERSION;
    invitation.front_key = (ProtobufCBinaryData){PROTOCOL_KEY_BYTES, hub->own_keys.public};
    invitation.node_key = (ProtobufCBinaryData){PROTOCOL_KEY_BYTES, hub->node_keys.public};
    invitation.node_secret = (ProtobufCBinaryData){PROTOCOL_KEY_BYTES, hub->node_keys.secret};
    invitation.folder = (char *)folder;
    invitation.host = (char *)g_get_host_name();
    invitation.local_endpoint = local;
    invitation.endpoints = (char **)endpoints->pdata;
    invitation.n_endpoints = endpoints->len;
    hub->invitation = protocol_write_invitation(&invitation);
    return true;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Hub, hub_free)

Hub *hub_new(Board *board, const char *folder, const char *place, GError **error)
{
    g_auto(GStrv) wanted = addresses_of_place(place, error);
    if (!wanted || !zeromq_load(error))
        return NULL;
    g_autoptr(Hub) hub = g_new(Hub, 1);
    *hub = (Hub){.board = board, .inbox = inbox_new(folder)};
    if (!make_keys(&hub->own_keys) || !make_keys(&hub->node_keys) || !open_sockets(hub)) {
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "cannot set up ZeroMQ with CURVE encryption: %s.", zmq.strerror(errno));
        return NULL;
    }
    if (!invite(hub, folder, wanted, error))
        return NULL;
    hub->thread = g_thread_try_new("hub", serve, hub, error);
    return hub->thread ? g_steal_pointer(&hub) : NULL;
}

void hub_free(Hub *hub)
{
    if (hub->context)
        zmq.ctx_shutdown(hub->context);
    g_clear_pointer(&hub->thread, g_thread_join);
    g_clear_pointer(&hub->nodes, zmq.close);
    g_clear_pointer(&hub->refusals, zmq.close);
    g_clear_pointer(&hub->door, zmq.close);
    g_clear_pointer(&hub->context, zmq.ctx_term);
    inbox_free(hub->inbox);
    g_free(hub->invitation);
    g_free(hub);
}

const char *hub_invitation(const Hub *hub)
{
    return hub->invitation;
}
