/* Prints the least time, in nanoseconds, of an empty task, of an empty overlapped task, and of an
 * empty region of libdwell's. */
#include <dwell.h>
#include <ittnotify.h>
#include <stdio.h>
#include <time.h>

enum {
    BATCHES = 100,
    BATCH_SIZE = 5000,
};

static __itt_domain *domain;
static __itt_string_handle *name;

static void task(void)
{
    __itt_task_begin(domain, __itt_null, __itt_null, name);
    __itt_task_end(domain);
}

static void overlapped_task(void)
{
    __itt_id id = {1, 2, 3};
    __itt_task_begin_overlapped(domain, id, __itt_null, name);
    __itt_task_end_overlapped(domain, id);
}

static void region(void)
{
    dwell_region_begin("parse_request");
    dwell_region_end();
}

static double least_ns(void (*once)(void))
{
    double least = 1e9;
    for (int batch = 0; batch < BATCHES; batch++) {
        struct timespec start, end;
        clock_gettime(CLOCK_MONOTONIC, &start);
        for (int i = 0; i < BATCH_SIZE; i++)
            once();
        clock_gettime(CLOCK_MONOTONIC, &end);
        double ns =
            (double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec);
        least = ns < least ? ns : least;
    }
    return least / BATCH_SIZE;
}

int main(void)
{
    domain = __itt_domain_create("probe");
    name = __itt_string_handle_create("parse_request");
    printf("%.2f %.2f %.2f\n", least_ns(task), least_ns(overlapped_task), least_ns(region));
}
