/* Who waited for whom, and what the late rank was doing meanwhile. */
#pragma once

#include "analysis/groups.h"
#include "analysis/selection.h"

extern const char *const pattern_names[STORE_MPI_PATTERNS];

typedef enum {
    FILTER_THE_WAITING,
    FILTER_THE_LATE, /* --thread then keeps all of a rank */
} FilteredSide;

/* The StoreMpiWaitTotals that the filters keep; NULL if the result is damaged. For the late side,
 * only the late site and the time are to be relied on. */
GArray *lateness_select(const Selection *selection, FilteredSide side, GError **error);

/* Others' waiting that passed while one rank was in one function. */
typedef struct {
    uint32_t late_site_id; /* one of the calls to which it came late */
    uint32_t function_id;
    uint32_t frame;    /* the line that has the most of it */
    uint32_t entry_id; /* where it had entered MPI from that function, or 0 */
    int64_t wait_ns;
    int64_t line_ns;
} Delay;

typedef enum {
    DELAYS_BY_RANK,
    DELAYS_BY_LATE_SITE,
} DelayGrouping;

/* Delays, the longest first, for as much of each late call's as `waits` have of it. */
Groups *lateness_delays(const Result *result, const GArray *waits, DelayGrouping grouping);

/* "solve", or "MPI_Recv in exchange". The caller frees it. */
char *delay_describe(const Result *result, const Delay *delay);
