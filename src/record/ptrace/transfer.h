/* Finishes a read or write that a stop has cut short, where a program may count on getting it all.
 */
#pragma once

#include "record/ptrace/encore.h"
#include "record/ptrace/stop.h"

/* For a call whose result is positive. `signal` is as for stop_mend. */
Mending transfer_finish(const Call *call, int signal, bool is_go);
