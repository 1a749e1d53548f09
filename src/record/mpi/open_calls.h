/* The calls that a rank's threads are in, or keep polling with. */
#pragma once

#include "record/mpi/rank.h"

/* Puts them into the profile's batch, and withdraws those that have returned. */
void open_calls_put(Rank *rank);

/* They belong to `glance`. */
const GlanceCall *open_calls_glance(Rank *rank, Glance *glance, size_t *count);
