/* Which rank a process works for, and how a list of ranks is written. */
#pragma once

#include "store/mpi_reader.h"

/* By process: its own rank, or that of the process that it became by exec or descends from; NULL
 * if it has none. The caller frees the array. */
const StoreRank **ranks_by_process(const Result *result);

/* For each process, whether it works for a rank in one of the lists, such as "0-3,8". A list that
 * means no rank is an error. */
bool *ranks_match(const Result *result, char *const *lists, GError **error);

static inline int64_t rank_number(const StoreRank *rank)
{
    return rank ? rank->rank : STORE_UNKNOWN;
}
