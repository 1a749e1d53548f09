/* Reads the agents' tallies as they grow, and gives the pages of ended processes to new ones. */
#pragma once

#include "record/calls/programs.h"

typedef struct Harvest Harvest;

/* The arguments must outlive the result. */
Harvest *harvest_new(AgentRecords *records, WireCallsShared *shared, WireCounts *counts,
                     Programs *programs);
void harvest_free(Harvest *harvest);

void harvest_note_counter(Harvest *harvest, const WireCounter *record);

typedef enum {
    HARVEST_DISCARD,
    HARVEST_SO_FAR,
    HARVEST_LAST,
} HarvestMode;

/* Puts the calls since the last time in the profile's batch. Returns how many it has had to leave
 * out so far, for want of knowing whose they were. */
uint64_t harvest_take(Harvest *harvest, HarvestMode mode);
