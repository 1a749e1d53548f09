/* A diff as rows, for programs. */
#pragma once

#include "analysis/diff/diff.h"

/* `top` is the most rows to give, or 0 for all. The diff must outlive the table. */
Table *diff_table_of_functions(const Diff *diff, unsigned top);
Table *diff_table_of_stacks(const Diff *diff, unsigned top);
Table *diff_table_of_regions(const Diff *diff, unsigned top);
Table *diff_table_of_whole(const Diff *diff, unsigned top);

/* A stack gets a row if it has time of its own or is a cause. */
bool diff_lists_stack(const Change *change);
