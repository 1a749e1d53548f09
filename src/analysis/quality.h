/* How far the figures of a selection can be trusted. */
#pragma once

#include "analysis/selection.h"

/* Where there is nothing to judge by, an integer is STORE_UNKNOWN and a double NAN. */
typedef struct {
    int64_t measured_cpu_ns; /* all but what thread 0 has */
    int64_t not_sampled_ns;
    int64_t timed_ns; /* measured without samples: that of hard interrupts */
    int64_t unnamed_ns;
    int64_t rusage_cpu_ns; /* of the whole run */
    int64_t truncated_samples, truncated_ns;
    int64_t truncated_in_cgo;   /* of those, the ones that stop where Go calls C */
    uint32_t truncating_module; /* the one in which most truncated stacks stop, or 0 */
    double complete_stacks;
    int64_t sample_rate; /* per second of sampled CPU time */
    int64_t threads;     /* that the filters admit, however many programs each has run */
    int64_t processes;
} Quality;

Quality quality_measure(const Selection *selection);

/* By module, the self time of functions without a name. The caller frees the array. */
int64_t *quality_unnamed_by_module(const Selection *selection);

/* Half the width of the 95% confidence interval of a share of the selection's CPU time. */
double quality_share_margin(const Selection *selection, const Quality *quality, int64_t samples);

/* Whether the function is the one of the stand-in module `name`, such as STORE_TRUNCATED. */
bool function_is_stand_in(const Result *result, uint32_t function_id, const char *name);
