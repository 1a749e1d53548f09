/* What those who watch a job may ask of the recorder of its ranks, on the thread that drains. */
#pragma once

#include "record/mpi/glance.h"

typedef struct MpiCollector MpiCollector;

/* It waits for nothing: a stack that has yet to be named, as in its first second, has no frames.
 * A rank whose process has gone is in at least one more glance, and then in none. */
Glance *mpi_collector_glance(MpiCollector *collector);

/* Stops or resumes the ranks' totals, slices and steps, also of ranks that are yet to come. */
void mpi_collector_pause(MpiCollector *collector, bool is_paused);

void mpi_collector_add_clock_reading(MpiCollector *collector, const StoreClockReading *reading);

/* The latest. The load is all zero until there is one. */
const StoreNode *mpi_collector_node(MpiCollector *collector);
const StoreNodeLoad *mpi_collector_load(const MpiCollector *collector);
