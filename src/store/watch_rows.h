/* What --watch adds to a result: a counter for each variable. Its count is exact. Its lost samples
 * are the writes whose own stacks were lost: those that its samples cover have an estimated one. */
#pragma once

#include <string.h>

#include "store/counter_rows.h"

#define STORE_WATCH_PMU "breakpoint"
#define STORE_WATCH_PREFIX "writes:" /* and the variable, as the user named it */

/* Each write was sampled, and so counts as a sample, though the result sums them up. */
static inline bool store_counter_is_of_writes(const StoreCounter *counter)
{
    return counter->pmu && strcmp(counter->pmu, STORE_WATCH_PMU) == 0 &&
           strncmp(counter->name, STORE_WATCH_PREFIX, strlen(STORE_WATCH_PREFIX)) == 0;
}
