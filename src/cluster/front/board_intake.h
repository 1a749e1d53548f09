/* How what nodes say gets onto the board. These take its lock themselves. */
#pragma once

#include "cluster/front/board.h"
#include "cluster/link/protocol.h"

/* Counts the message and, if it is well-formed, takes in what it says and returns it. */
Link__Request *board_take(Board *board, GBytes *message, bool is_through_folder);

/* What every node is told: the time, and whether to pause. */
Link__Answer board_answer(Board *board);
