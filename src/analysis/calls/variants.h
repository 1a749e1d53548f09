/* A call to an IFUNC is counted under the name that was called, such as strcmp, but is sampled in
 * the variant that the loader chose. A wrapper that only jumps on looks the same. */
#pragma once

#include "store/reader.h"

/* A copy of the result's stacks, in which such a variant has the name by which it was counted.
 * The caller frees it. */
ResultStack *variants_rename(const Result *result);
