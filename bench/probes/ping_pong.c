/* Two ranks pass one byte back and forth. Prints the mean time of one way, in nanoseconds: a median
 * would miss the moments in which a recorder takes a rank's CPU. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum {
    FIRST_TRIPS = 40000, /* once round a recorder's ring */
    REST_US = 700000,    /* in which it reads the symbols that those brought up */
    TIMED_TRIPS = 200000,
};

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
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int trip = 0; trip < FIRST_TRIPS; trip++)
        pass(rank);
    usleep(REST_US);
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    for (int trip = 0; trip < TIMED_TRIPS; trip++)
        pass(rank);
    if (rank == 0)
        printf("%.1f\n", (MPI_Wtime() - start) * 1e9 / (2 * TIMED_TRIPS));
    return MPI_Finalize();
}
