/* What can and cannot be said of a result that has only sums by stack. */
#pragma once

#include "analysis/selection.h"
#include "store/timeless.h"

/* False where the imported file gave only amounts, so that a count of samples is unknown. */
static inline bool selection_counts_samples(const Selection *selection)
{
    return !store_run_is_timeless(&selection->result->run) ||
           (selection->whole_run.samples > 0 && !measure_is_event(selection->measure));
}

static inline int64_t selection_known_samples(const Selection *selection, Weight weight)
{
    return selection_counts_samples(selection) ? weight.samples : STORE_UNKNOWN;
}

/* False for an imported profile of something else, such as the heap. */
bool result_has_cpu_time(const Result *result);

/* Fails for such a result, and says that `what` needs a timeline. */
bool result_require_timeline(const Result *result, const char *what, GError **error);

/* Each says nothing of a result that has what it is about. */
void timeless_warn_of_cpu_time(const Result *result, GPtrArray *warnings);
void timeless_warn_of_threads(const Result *result, GPtrArray *warnings);
