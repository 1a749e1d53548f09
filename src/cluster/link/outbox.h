/* What a node has yet to tell the front end, and the reports that are made of it. However many
 * glances go in, it holds the last one and a total for each pair. */
#pragma once

#include "cluster/link/protocol.h"
#include "record/mpi/glance.h"

typedef struct Outbox Outbox;

Outbox *outbox_new(void);
void outbox_free(Outbox *outbox);

/* Takes the glance. */
void outbox_put(Outbox *outbox, Glance *glance);

/* Packs `envelope` with a report of at most PROTOCOL_REPORT_BYTES. Ranks and pairs for which that
 * has no room come first in the next. */
GBytes *outbox_pack(Outbox *outbox, Link__Request envelope, Link__Node node);

/* Says that the last report has arrived. Otherwise its pairs queue up again. */
void outbox_confirm(Outbox *outbox);
