/* ZeroMQ and the libraries behind it would add half to every start of Dwell, so it is loaded only
 * for a job that is watched. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <zmq.h>

#define ZEROMQ_FUNCTIONS(EACH)                                                                     \
    EACH(bind)                                                                                     \
    EACH(close)                                                                                    \
    EACH(connect)                                                                                  \
    EACH(ctx_new)                                                                                  \
    EACH(ctx_shutdown)                                                                             \
    EACH(ctx_term)                                                                                 \
    EACH(curve_keypair)                                                                            \
    EACH(getsockopt)                                                                               \
    EACH(msg_close)                                                                                \
    EACH(msg_data)                                                                                 \
    EACH(msg_init)                                                                                 \
    EACH(msg_more)                                                                                 \
    EACH(msg_recv)                                                                                 \
    EACH(msg_size)                                                                                 \
    EACH(poll)                                                                                     \
    EACH(send)                                                                                     \
    EACH(setsockopt)                                                                               \
    EACH(socket)                                                                                   \
    EACH(socket_monitor)                                                                           \
    EACH(strerror)                                                                                 \
    EACH(z85_decode)

#define ZEROMQ_POINTER(name) typeof(zmq_##name) *(name);
typedef struct {
    ZEROMQ_FUNCTIONS(ZEROMQ_POINTER)
} ZeroMq;

/* `zmq.bind` is zmq_bind, and so on, once zeromq_load has succeeded. */
extern ZeroMq zmq;

bool zeromq_load(GError **error);
