/* Tells apart the jobs whose nodes' results lie together. */
#pragma once

#include "cluster/merge/merge.h"

/* Keeps those of `results` that are of the job that `options` ask for, in the order of their ranks.
 */
bool jobs_choose(GPtrArray *results, const MergeOptions *options, GError **error);
