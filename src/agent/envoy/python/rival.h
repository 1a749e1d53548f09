/* CPython's own trampolines, which a user may ask for. They need the hook that Dwell's use, and
 * Python 3.12 refuses to start them while it is taken. Dwell reads their names just as well. */
#pragma once

#include "agent/envoy/python/api.h"

/* As by PYTHONPERFSUPPORT or -X perf. */
bool rival_is_configured(void);

/* From now on, `ours` leaves the hook to them whenever the program activates them. */
void rival_give_way(PythonEvaluator *ours);
