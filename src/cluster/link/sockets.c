#include "cluster/link/sockets.h"

#include <unistd.h>

#include "cluster/link/protocol.h"

enum {
    QUEUED_MESSAGES = 8, /* for each peer; one that keeps to the protocol needs one */
    /* ZeroMQ hangs up on a peer that sends more, and tells nobody. Below it we can count. */
    HANG_UP_BYTES = 4 * PROTOCOL_MESSAGE_BYTES,
};

void *sockets_open(void *context, int type)
{
    void *socket = zmq.socket(context, type);
    if (!socket)
        return NULL;
    sockets_set(socket, ZMQ_LINGER, 0);
    if (type == ZMQ_DEALER || type == ZMQ_ROUTER) {
        sockets_set(socket, ZMQ_SNDHWM, QUEUED_MESSAGES);
        sockets_set(socket, ZMQ_RCVHWM, QUEUED_MESSAGES);
        sockets_set(socket, ZMQ_TCP_KEEPALIVE, true);
        zmq.setsockopt(socket, ZMQ_MAXMSGSIZE, &(int64_t){HANG_UP_BYTES}, sizeof(int64_t));
    }
    return socket;
}

void sockets_set(void *socket, int option, int value)
{
    zmq.setsockopt(socket, option, &value, sizeof value);
}

GPtrArray *sockets_receive(void *socket)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    zmq_msg_t part;
    zmq.msg_init(&part);
    bool has_more = true;
    while (has_more && TEMP_FAILURE_RETRY(zmq.msg_recv(&part, socket, ZMQ_DONTWAIT)) >= 0) {
        g_ptr_array_add(parts, g_bytes_new(zmq.msg_data(&part), zmq.msg_size(&part)));
        has_more = zmq.msg_more(&part);
    }
    zmq.msg_close(&part);
    return has_more ? NULL : g_steal_pointer(&parts);
}

bool sockets_send(void *socket, GBytes *part, int flags)
{
    size_t size = 0;
    const void *data = g_bytes_get_data(part, &size);
    return TEMP_FAILURE_RETRY(zmq.send(socket, data, size, flags | ZMQ_DONTWAIT)) >= 0;
}
