/* Writes a global, and prints the nanoseconds that each write took. */
#include <stdio.h>
#include <time.h>

enum {
    WRITES = 50000,
};

volatile long counter;

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(void)
{
    double start = now_ns();
    for (long i = 0; i < WRITES; i++)
        counter = i;
    printf("%f\n", (now_ns() - start) / WRITES);
}
