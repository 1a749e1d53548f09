/* Moves a rank's steps from its ring to the profile's batch. */
#pragma once

#include "record/mpi/rank.h"

/* Those before `rank->head`, as far as their sites and threads are known. */
void steps_take(Rank *rank);

/* At the end: the runs of polls that never reached the ring. */
void steps_take_last_polls(Rank *rank);
