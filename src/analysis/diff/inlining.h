/* Without debug data, a function that one build inlines seems to vanish, and its caller to become
 * slower. Such a call shows on one side only, while on the other its time is the caller's own or
 * goes straight to the function's callees. */
#pragma once

#include "analysis/diff/tree.h"

/* Adds such calls to `calls`, by the pair_key of caller and callee, and the callees to the tree's
 * `inlined`. Returns whether it found any. */
bool inlining_find(DiffTree *tree, const Runs *runs, const Matching *matching, GHashTable *calls);
