/* The front end's end of every node's line. A thread of its own admits only holders of the job's
 * keys, puts their reports on the board, tells them the time, and receives their results. */
#pragma once

#include "cluster/front/board.h"

typedef struct Hub Hub;

/* Listens on loopback, and at `place` (see addresses.h) unless that is NULL. `folder` is absolute.
 * Fails, saying so, in a build without ZeroMQ. */
Hub *hub_new(Board *board, const char *folder, const char *place, GError **error);
void hub_free(Hub *hub);

/* All that a node needs in order to connect. It holds a secret key, made for this hub alone. */
const char *hub_invitation(const Hub *hub);
