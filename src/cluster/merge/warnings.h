/* What a merged result says of its nodes. */
#pragma once

#include "cluster/merge/merging.h"

/* Writes the nodes' own warnings, each topic once, and says what is missing or unlike. */
void merge_warnings(const Merge *merge);

/* "On node1 and node2: ", and the message. `nodes` has MergeParts. */
void merge_warn_of_nodes(const Merge *merge, const char *topic, const GPtrArray *nodes,
                         const char *format, ...) G_GNUC_PRINTF(4, 5);
