/* What the filters keep of a job's calls and transfers. Totals know neither times nor threads, so
 * for such filters the figures are those of the traced calls. */
#pragma once

#include "analysis/groups.h"
#include "analysis/selection.h"

typedef struct {
    int64_t calls;
    int64_t unfinished; /* further ones, whose time so far is in the total */
    int64_t total_ns;
    int64_t longest_ns;
    int64_t sent_bytes;
    int64_t received_bytes;
    int64_t transfers; /* these two are of the sizes */
    int64_t transfer_bytes;
} CallSum;

void call_sum_add(CallSum *sum, const CallSum *more);

/* The bytes sent or, by calls that only receive, received. */
static inline int64_t call_sum_bytes(const CallSum *sum)
{
    return sum->sent_bytes ?: sum->received_bytes;
}

static inline int64_t call_sum_mean_bytes(const CallSum *sum)
{
    return sum->transfers > 0 ? sum->transfer_bytes / sum->transfers : STORE_UNKNOWN;
}

/* What went from one rank to another, whichever began it. */
typedef struct {
    int32_t from;
    int32_t to;
    int64_t messages;
    int64_t bytes;
    int64_t one_sided_messages; /* parts of those */
    int64_t one_sided_bytes;
} Flow;

typedef struct {
    CallSum *by_site;
    Groups *sizes; /* StoreMpiSize */
    Groups *flows; /* Flow; only if they were asked for */
} Traffic;

/* Whether the figures, or the flows if those are wanted, must come from the traced calls. */
bool traffic_needs_steps(const Selection *selection, bool with_flows);

Traffic *traffic_new(const Selection *selection, bool with_flows, GError **error);
void traffic_free(Traffic *traffic);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Traffic, traffic_free)

/* Whether the filters, but for the range and the thread, let a site through. */
bool selection_admits_site(const Selection *selection, uint32_t site_id);

/* The program's own frame at a site. */
uint32_t site_frame(const Result *result, uint32_t site_id);

/* Equal for sites that make one call from one line. It leaves the last three words free. */
GroupKey site_key(const Result *result, uint32_t site_id);

/* The calls that one line makes, over all ranks. */
typedef struct {
    uint32_t site_id; /* the one with the most time */
    CallSum sum;
    int64_t ranks;
    int64_t least_ns; /* of a rank that made any */
    int64_t most_ns;
} CallPlace;

/* The calls that one line makes in one rank; as the former, without its last three fields. */
Groups *traffic_by_rank_and_place(const Result *result, const Traffic *traffic);

/* CallPlaces, with the most time first. */
Groups *traffic_by_place(const Result *result, const Traffic *traffic);
