/* A node's connection to the front end. It has a thread of its own, so nothing here waits for the
 * network, unless it says so. */
#pragma once

#include "record/mpi/glance.h"

typedef struct Uplink Uplink;

/* `invitation` is the front end's: its addresses, and the job's keys. */
Uplink *uplink_new(const char *invitation, const StoreNode *node, GError **error);
void uplink_free(Uplink *uplink);

/* Takes the glance. `load` has the node's last stretch of time. */
void uplink_report(Uplink *uplink, Glance *glance, const StoreNodeLoad *load);

/* Whether the front end has last asked for a pause. */
bool uplink_wants_pause(const Uplink *uplink);

/* Appends the StoreClockReadings that have come since the last call. */
void uplink_take_readings(Uplink *uplink, GArray *readings);

/* Says that the result at `path` is finished, and sends it if the front end cannot read it there.
 * Waits while that gets on, and gives up soon if it does not. Returns whether it arrived. */
bool uplink_deliver(Uplink *uplink, const char *path);
