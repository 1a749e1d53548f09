/* The screen's own view of threads: the state of each now, and the shares of its time. */
#pragma once

#include "analysis/view.h"

/* The column whose text changes while its row stays the same thread. */
#define THREAD_STATE_COLUMN "state"

extern const View thread_states;
