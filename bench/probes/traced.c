/* Prints the nanoseconds that a call of a tiny function takes. */
#include <stdio.h>
#include <time.h>

enum {
    BATCHES = 300,
    CALLS_IN_BATCH = 5000,
};

static volatile long sink;

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

__attribute__((noinline)) static void tiny(long value)
{
    sink = sink * 3 + value;
}

/* The fastest batch is one that nothing interrupted. */
int main(void)
{
    double best = 1e9;
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = now_ns();
        for (long call = 0; call < CALLS_IN_BATCH; call++)
            tiny(call);
        double each = (now_ns() - start) / CALLS_IN_BATCH;
        best = each < best ? each : best;
    }
    printf("%f\n", best);
}
