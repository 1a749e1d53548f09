/* A node's encrypted connection to the front end, by whichever of its addresses answers first.
 * It is for one thread, but for line_interrupt. */
#pragma once

#include "cluster/link/protocol.h"

typedef struct Line Line;

/* `invitation` must outlive it. */
Line *line_new(const Link__Invitation *invitation, GError **error);
void line_free(Line *line);

/* Ends the wait that another thread is in, and all later ones. */
void line_interrupt(Line *line);

/* Whether it is up, or comes up within that time. */
bool line_connect(Line *line, int64_t patience_ns);

/* Sends a request on a line that is up, and waits for the answer to `sequence`. If that does not
 * come in two seconds it hangs up, which drops all that was queued, and returns NULL. */
Link__Answer *line_ask(Line *line, GBytes *request, uint64_t sequence);
