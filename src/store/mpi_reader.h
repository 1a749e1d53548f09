/* The timed rows of -a mpi. These visit the rows that touch the range, whole, in the order in which
 * they were written. Every id is an index into the Result, and only a posted site may be 0. */
#pragma once

#include "store/reader.h"

typedef void ResultNodeLoadVisitor(const StoreNodeLoad *load, void *context);
bool result_visit_node_loads(const Result *result, int64_t from_ns, int64_t to_ns,
                             ResultNodeLoadVisitor *visit, void *context, GError **error);

typedef void ResultMpiSliceVisitor(const StoreMpiSlice *slice, void *context);
bool result_visit_mpi_slices(const Result *result, int64_t from_ns, int64_t to_ns,
                             ResultMpiSliceVisitor *visit, void *context, GError **error);

typedef void ResultMpiStepVisitor(const StoreMpiStep *step, void *context);
bool result_visit_mpi_steps(const Result *result, int64_t from_ns, int64_t to_ns,
                            ResultMpiStepVisitor *visit, void *context, GError **error);

/* For those who take the steps at their own pace: the blocks that hold them, in the order in which
 * they were written, and the StoreMpiSteps of one. Both give NULL if the result is damaged. */
typedef struct {
    int64_t id;
    int64_t first_ns;
    int64_t last_ns;
} ResultBlock;
GArray *result_list_mpi_steps(const Result *result, GError **error);
GArray *result_read_mpi_steps(const Result *result, const ResultBlock *block, GError **error);

typedef void ResultMpiMessageVisitor(const StoreMpiMessage *message, void *context);
bool result_visit_mpi_messages(const Result *result, int64_t from_ns, int64_t to_ns,
                               ResultMpiMessageVisitor *visit, void *context, GError **error);

typedef void ResultMpiWaitVisitor(const StoreMpiWait *wait, void *context);
bool result_visit_mpi_waits(const Result *result, int64_t from_ns, int64_t to_ns,
                            ResultMpiWaitVisitor *visit, void *context, GError **error);

/* The rank that a process is; NULL if it is none. Those of sites, pairs, members and slices are. */
const StoreRank *result_rank_of(const Result *result, uint32_t process_id);

static inline const StoreRank *result_rank_at(const Result *result, uint32_t site_id)
{
    return result_rank_of(result, result->mpi_sites[site_id].process_id);
}
