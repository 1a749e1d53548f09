/* The views of this analysis, for view.c. */
#pragma once

#define EACH_MPI_VIEW(DO)                                                                          \
    DO(mpi_efficiency)                                                                             \
    DO(mpi_ranks)                                                                                  \
    DO(mpi_calls)                                                                                  \
    DO(mpi_sites)                                                                                  \
    DO(mpi_sizes)                                                                                  \
    DO(mpi_matrix)                                                                                 \
    DO(mpi_waits)                                                                                  \
    DO(mpi_delays)                                                                                 \
    DO(mpi_balance)                                                                                \
    DO(mpi_nodes)
