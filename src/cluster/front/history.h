/* Each rank's time in columns, in fixed memory however long the job runs. */
#pragma once

#include "cluster/front/board.h"

/* Widens the columns until the last reaches past `now_ns`. */
void history_make_room(Board *board, int64_t now_ns);

/* Spreads the rank's `lately_ns` and `lately_mpi_ns` evenly from `from_ns` to its `heard_ns`. */
void history_add(const Board *board, BoardRank *rank, int64_t from_ns);
