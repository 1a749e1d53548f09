/* Describes this machine, and measures its load. */
#pragma once

#include "record/profile.h"

typedef struct {
    StoreNode node;
    StoreNodeLoad load;   /* the latest */
    StoreNodeLoad totals; /* since the machine was started, as of `read_ns` */
    int64_t read_ns;
} NodeMeter;

void node_meter_init(NodeMeter *meter);

/* Brings `node` up to date, once the recording has a start. */
void node_meter_describe(NodeMeter *meter, const Profile *profile, int64_t now_ns);

/* Adds a load to the profile's batch, if one is due or `last`. */
void node_meter_read(NodeMeter *meter, Profile *profile, int64_t now_ns, bool last);
