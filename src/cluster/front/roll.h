/* Who has been heard and who has not, as far as that decides what the front end says and waits for.
 */
#pragma once

#include "cluster/front/board.h"

typedef struct {
    int64_t nodes;
    int64_t unfinished_nodes;
    int64_t working_nodes; /* unfinished, and heard in the last seconds */
    int64_t closing_nodes; /* working, though all their ranks have ended */
    int64_t nodes_through_folder;
    int64_t sent_result_ns; /* the latest of any node */
    int64_t ranks;          /* in the worlds that are known */
    int64_t heard_ranks;
} Roll;

Roll roll_call(Board *board);
