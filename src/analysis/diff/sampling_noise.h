/* How much a run's times would vary if only the moments of its samples did.
 *
 * Samples come at regular steps, so a function that runs in long stretches is measured far better
 * than its count of samples suggests: only the ends of each stretch are uncertain. Where calls are
 * shorter than a step, the estimate comes to about the binomial variance. */
#pragma once

#include "analysis/diff/tree.h"

/* Sets the variances of one run, given the node of each of its stacks. */
bool sampling_noise_measure(DiffTree *tree, unsigned run, const Selection *selection,
                            const uint32_t *node_of_stack, GError **error);
