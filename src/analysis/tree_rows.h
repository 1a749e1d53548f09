/* Which nodes of a call tree become rows. */
#pragma once

#include "analysis/call_tree.h"
#include "analysis/view.h"

/* How much a node deserves a row, in nanoseconds. Never more than its parent does. */
typedef int64_t NodeWorth(const CallNode *node);

/* The indexes (uint32_t) of the worthiest nodes that the query has room for, depth first.
 * What is left out is noted in `table`. */
GArray *tree_rows_choose(const CallTree *tree, NodeWorth *worth, const Query *query, Table *table);
