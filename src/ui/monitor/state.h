/* What the live page draws from; web/src/live/state.ts has its form. However large the job, it has
 * a bounded number of rows, cells and lines. */
#pragma once

#include <jansson.h>

#include "ui/monitor/charts.h"

typedef struct {
    Window ranks; /* of the map, and the senders of the matrix */
    Window receivers;
} StateWindows;

json_t *state_describe(Board *board, int64_t patience_ns, StateWindows windows);
