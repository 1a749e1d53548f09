/* The daemon that records one job's ranks on one node. wire/job.h says how they start it. */
#pragma once

#include <stdbool.h>

/* Returns when its ranks are gone and their result is finished; at once, and false, if it was not a
 * rank that started this process. It has nobody to print for: ranks and the result tell of trouble.
 */
bool daemon_run(void);
