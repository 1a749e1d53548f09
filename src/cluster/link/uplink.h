/* A node's connection to the front end. It has a thread of its own, which takes no signals, so
 * nothing here waits for the network, unless it says so. */
#pragma once

#include "record/mpi/glance.h"

typedef struct Uplink Uplink;

/* `invitation` is the front end's: its addresses, and the job's keys. */
Uplink *uplink_new(const char *invitation, const StoreNode *node, GError **error);
void uplink_free(Uplink *uplink);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Uplink, uplink_free)

/* Takes the glance. `load` has the node's last stretch of time, or is NULL. */
void uplink_report(Uplink *uplink, Glance *glance, const StoreNodeLoad *load);

/* Whether the front end has last asked for a pause. That lapses once it has long been silent. */
bool uplink_wants_pause(Uplink *uplink);

/* Reads the front end's clock once more, for the end of a recording. Waits up to 0.2 s. */
void uplink_read_clock(Uplink *uplink);

/* Appends the StoreClockReadings that have come since the last call. */
void uplink_take_readings(Uplink *uplink, GArray *readings);

/* Says that the result at `path` is finished, and sends it if the front end cannot read it there.
 * Waits while that gets on, and gives up soon if it does not. Returns whether the result is now in
 * the front end's folder. Nothing is reported after this. */
bool uplink_deliver(Uplink *uplink, const char *path);
