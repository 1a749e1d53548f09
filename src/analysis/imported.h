/* The advice that fits another tool's recording, where Dwell's own options are no help. */
#pragma once

#include "analysis/quality.h"

/* Why stacks are truncated, with the way out. The caller frees it. */
char *imported_explain_truncation(const Result *result, const Quality *quality);

/* What a recording of perf's leaves unknown. It adds nothing for any other. */
void imported_warn_of_grade(const StoreRun *run, GPtrArray *warnings);

/* How any run's callers were found, as in "from frame pointers"; NULL if that is not known. */
const char *imported_stack_method(const StoreRun *run);
