/* What --watch adds to a result: a counter for each variable. Its count is exact. Its lost samples
 * are the writes whose own stacks were lost: those that its samples cover have an estimated one. */
#pragma once

#define STORE_WATCH_PMU "breakpoint"
#define STORE_WATCH_PREFIX "writes:" /* and the variable, as the user named it */
