/* Prints the nanoseconds that a lock and unlock of a free mutex take: before the process has a
 * second thread, when the C library needs no atomic instruction, and after. */
#include <pthread.h>
#include <stdio.h>
#include <time.h>

enum {
    BATCHES = 200,
    PAIRS_IN_BATCH = 20000,
};

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* The fastest batch is one that no sample interrupted. */
static double time_pair(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    double best = 1e9;
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = now_ns();
        for (int pair = 0; pair < PAIRS_IN_BATCH; pair++) {
            pthread_mutex_lock(&mutex);
            pthread_mutex_unlock(&mutex);
        }
        double each = (now_ns() - start) / PAIRS_IN_BATCH;
        best = each < best ? each : best;
    }
    return best;
}

static void *do_nothing(void *argument)
{
    return argument;
}

int main(void)
{
    double alone = time_pair();
    pthread_t thread;
    pthread_create(&thread, NULL, do_nothing, NULL);
    pthread_join(thread, NULL);
    printf("%f %f\n", alone, time_pair());
}
