/* A rank's sites with their sizes, its pairs and its communicators. */
#pragma once

#include "record/mpi/rank.h"

/* Gives the new sites their ids and stacks. */
void totals_find_sites(Rank *rank);

/* Puts the rows that have changed into the profile's batch. */
void totals_put(Rank *rank);

/* Adds the pairs that have changed since the last glance. */
void totals_glance(Rank *rank, Glance *glance);
