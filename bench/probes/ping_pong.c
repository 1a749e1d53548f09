/* Two ranks pass one byte back and forth. Prints the median time of one way, in nanoseconds. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    BATCHES = 101,
    TRIPS = 2000,
};

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static void pass(int rank)
{
    char byte = 0;
    if (rank == 0)
        MPI_Send(&byte, 1, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(&byte, 1, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1)
        MPI_Send(&byte, 1, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
}

int main(void)
{
    int rank = 0;
    double way_ns[BATCHES];
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = MPI_Wtime();
        for (int trip = 0; trip < TRIPS; trip++)
            pass(rank);
        way_ns[batch] = (MPI_Wtime() - start) * 1e9 / (2 * TRIPS);
    }
    qsort(way_ns, BATCHES, sizeof *way_ns, ascending);
    if (rank == 0)
        printf("%.1f\n", way_ns[BATCHES / 2]);
    return MPI_Finalize();
}
