/* What both ends do with a ZeroMQ socket. Nothing here waits. */
#pragma once

#include "cluster/link/zeromq.h"

/* It drops what is unsent when it is closed. NULL on failure. */
void *sockets_open(void *context, int type);
void sockets_set(void *socket, int option, int value);

/* The parts of the next message, as GBytes; or NULL if none has come. */
GPtrArray *sockets_receive(void *socket);

/* One part. `flags` is 0 or ZMQ_SNDMORE. */
bool sockets_send(void *socket, GBytes *part, int flags);
