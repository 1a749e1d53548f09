/* How each function's own CPU time is spread over the ranks. */
#pragma once

#include "analysis/groups.h"
#include "analysis/selection.h"

/* Time inside MPI, or in the kernel, is that of the function by which it was entered. */
typedef struct {
    uint32_t function_id;
    bool is_mpi;
    int64_t ranks; /* that have any */
    int64_t samples;
    int64_t total_ns;
    int64_t mean_ns; /* these are over all ranks that the filters keep */
    int64_t least_ns;
    int64_t most_ns;
    int32_t least_rank;
    int32_t most_rank;
} Spread;

/* Spreads, by how far the most lies above the mean; NULL if the result is damaged. */
Groups *spreads_new(const Selection *selection, GError **error);
