#include "cluster/link/line.h"

#include "cluster/link/sockets.h"
#include "record/error.h"

enum {
    PATIENCE_MS = 2000,
    FIRST_REDIAL_MS = 200,
};

struct Line {
    const Link__Invitation *invitation;
    void *context;
    zmq_pollitem_t attempts[PROTOCOL_MOST_ENDPOINTS + 1];
    int attempt_count;
    void *socket; /* the attempt that won, while the line is up */
};

Line *line_new(const Link__Invitation *invitation, GError **error)
{
    if (!zeromq_load(error))
        return NULL;
    void *context = zmq.ctx_new();
    if (!context) {
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED, "cannot start ZeroMQ: %s.",
                    zmq.strerror(errno));
        return NULL;
    }
    Line *line = g_new(Line, 1);
    *line = (Line){.invitation = invitation, .context = context};
    return line;
}

static void end_attempts(Line *line)
{
    for (; line->attempt_count > 0; line->attempt_count--) {
        void *socket = line->attempts[line->attempt_count - 1].socket;
        if (socket != line->socket)
            zmq.close(socket);
    }
}

void line_free(Line *line)
{
    end_attempts(line);
    g_clear_pointer(&line->socket, zmq.close);
    zmq.ctx_term(line->context);
    g_free(line);
}

void line_interrupt(Line *line)
{
    zmq.ctx_shutdown(line->context);
}

static bool set_key(void *socket, int option, ProtobufCBinaryData key)
{
    return zmq.setsockopt(socket, option, key.data, key.len) == 0;
}

static void dial(Line *line, const char *endpoint)
{
    void *socket = sockets_open(line->context, ZMQ_DEALER);
    if (!socket)
        return;
    /* With this the socket is writable only once the handshake is over. */
    sockets_set(socket, ZMQ_IMMEDIATE, true);
    sockets_set(socket, ZMQ_IPV6, strchr(endpoint, '[') != NULL);
    /* TCP's own retries get so rare that a mended link would go unnoticed for minutes. */
    sockets_set(socket, ZMQ_CONNECT_TIMEOUT, PATIENCE_MS);
    sockets_set(socket, ZMQ_HANDSHAKE_IVL, 5 * PATIENCE_MS);
    sockets_set(socket, ZMQ_RECONNECT_IVL, FIRST_REDIAL_MS);
    sockets_set(socket, ZMQ_RECONNECT_IVL_MAX, PATIENCE_MS / 2);
    if (set_key(socket, ZMQ_CURVE_SERVERKEY, line->invitation->front_key) &&
        set_key(socket, ZMQ_CURVE_PUBLICKEY, line->invitation->node_key) &&
        set_key(socket, ZMQ_CURVE_SECRETKEY, line->invitation->node_secret) &&
        zmq.connect(socket, endpoint) == 0)
        line->attempts[line->attempt_count++] = (zmq_pollitem_t){socket, .events = ZMQ_POLLOUT};
    else
        zmq.close(socket);
}

static void begin_attempts(Line *line)
{
    const Link__Invitation *invitation = line->invitation;
    /* On another host, that port would be a stranger's. */
    if (*invitation->local_endpoint && g_str_equal(invitation->host, g_get_host_name()))
        dial(line, invitation->local_endpoint);
    for (size_t i = 0; i < invitation->n_endpoints; i++)
        dial(line, invitation->endpoints[i]);
}

bool line_connect(Line *line, int64_t patience_ns)
{
    if (line->socket)
        return true;
    if (line->attempt_count == 0)
        begin_attempts(line);
    if (line->attempt_count == 0 ||
        zmq.poll(line->attempts, line->attempt_count, patience_ns / NS_PER_MS) <= 0)
        return false;
    for (int i = 0; !line->socket; i++)
        line->socket = line->attempts[i].revents ? line->attempts[i].socket : NULL;
    end_attempts(line);
    return true;
}

Link__Answer *line_ask(Line *line, GBytes *request, uint64_t sequence)
{
    zmq_pollitem_t item = {line->socket, .events = ZMQ_POLLIN};
    if (line->socket && sockets_send(line->socket, request, 0) &&
        zmq.poll(&item, 1, PATIENCE_MS) > 0) {
        g_autoptr(GPtrArray) parts = sockets_receive(line->socket);
        g_autoptr(Link__Answer) answer =
            protocol_unpack(&link__answer__descriptor, parts ? parts->pdata[0] : NULL);
        if (answer && answer->sequence == sequence && answer->front_ns > 0)
            return g_steal_pointer(&answer);
    }
    g_clear_pointer(&line->socket, zmq.close);
    return NULL;
}
