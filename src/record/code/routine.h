/* Lists one routine: its instructions, and the source line of each. */
#pragma once

#include "record/code/heat.h"
#include "store/code_writer.h"

/* The names in what these return live as long as the namer. The first leaves out a routine
 * that cannot be listed. None may be over STORE_LARGEST_ROUTINE. `reason` is a literal. */
StoreListing *routine_list(Namer *namer, const Routine *routine);
StoreListing *routine_leave_out(const Routine *routine, const char *reason);
