/* How each rank's time divides between computing and MPI, and what that makes of the job. A rank's
 * time runs from MPI_Init to MPI_Finalize, without pauses. Only --rank, --process and the range
 * apply to it. */
#pragma once

#include "analysis/selection.h"

typedef struct {
    const StoreRank *rank;
    int64_t elapsed_ns;
    int64_t mpi_ns;
} RankTime;

static inline int64_t rank_compute_ns(const RankTime *time)
{
    return time->elapsed_ns - time->mpi_ns;
}

/* The RankTimes that the filters keep, by world and rank; NULL if the result is damaged. */
GArray *rank_times(const Selection *selection, GError **error);

/* Of one world. */
typedef struct {
    int64_t ranks;
    int64_t nodes;
    int64_t start_ns;   /* the earliest */
    int64_t elapsed_ns; /* the longest of any rank */
    int64_t compute_ns; /* these two are sums */
    int64_t mpi_ns;
    /* The rest leaves out ranks whose recording stopped early, which would seem to have less work.
     */
    int64_t cut_ranks;
    int64_t mean_compute_ns;
    RankTime busiest; /* by their time outside MPI */
    RankTime idlest;
    double load_balance;  /* mean computing over the most */
    double communication; /* the most computing over the elapsed time */
    double parallel;      /* their product */
} Efficiency;

/* An Efficiency for each world among `times`; the one with the most time first. */
GArray *efficiencies_of(const Result *result, const GArray *times);

/* The first of those; its `ranks` are 0 if there is none, and its figures unknown. */
Efficiency efficiency_of(const Selection *selection);
