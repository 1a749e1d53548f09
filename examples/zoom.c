/* Zooms into the Mandelbrot set, with a band of rows for each rank. Its performance bug: the costly
 * points all lie in one band. Dealing the rows out in turn mends it.
 *
 *     mpicc -O2 -g -o zoom zoom.c && dwell monitor -- mpirun -n 2 ./zoom
 */
#include <mpi.h>
#include <stdio.h>

enum {
    SIDE = 400,
    FRAMES = 20,
    MOST_STEPS = 500
};

static int steps_to_escape(double a, double b)
{
    int steps = 0;
    for (double x = 0, y = 0; steps < MOST_STEPS && x * x + y * y < 4; steps++) {
        double next_x = x * x - y * y + a;
        y = 2 * x * y + b;
        x = next_x;
    }
    return steps;
}

static long shade_band(int first_row, int end_row, double width)
{
    long inside = 0;
    for (int row = first_row; row < end_row; row++)
        for (int column = 0; column < SIDE; column++) {
            double a = -0.4 + width * (column / (double)SIDE - 0.5);
            double b = 0.65 - width * (row / (double)SIDE - 0.5);
            inside += steps_to_escape(a, b) == MOST_STEPS;
        }
    return inside;
}

static long draw_frame(int rank, int size, double width)
{
    long own = shade_band(SIDE * rank / size, SIDE * (rank + 1) / size, width), all = 0;
    MPI_Allreduce(&own, &all, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    return all;
}

int main(int argc, char **argv)
{
    int rank = 0, size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    long inside = 0;
    for (int frame = 0; frame < FRAMES; frame++)
        inside += draw_frame(rank, size, 2.0 - frame / 20.0);
    if (rank == 0)
        printf("%ld points inside\n", inside);
    return MPI_Finalize();
}
