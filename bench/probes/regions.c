/* Prints the least time, in nanoseconds, of an empty region, of two empty calls, and of two
 * readings of the cycle counter. */
#include <dwell.h>
#include <stdio.h>
#include <time.h>

#include "arch/arch.h"

enum {
    BATCHES = 200,
    BATCH_SIZE = 10000,
};

__attribute__((noipa)) static void empty_begin(const char *name)
{
    (void)name;
}

__attribute__((noipa)) static void empty_end(void)
{
}

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

#define TIMER(name, ...)                                                                           \
    __attribute__((noipa, aligned(64))) static void name(double *least_ns)                         \
    {                                                                                              \
        double start_ns = now_ns();                                                                \
        for (int i = 0; i < BATCH_SIZE; i++) {                                                     \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
        double ns = (now_ns() - start_ns) / BATCH_SIZE;                                            \
        *least_ns = ns < *least_ns ? ns : *least_ns;                                               \
    }

TIMER(time_region, dwell_region_begin("parse_request"), dwell_region_end())
TIMER(time_calls, empty_begin("parse_request"), empty_end())
TIMER(time_readings, arch_cycles(), arch_cycles())

int main(void)
{
    double region_ns = 1e9, calls_ns = 1e9, readings_ns = 1e9;
    for (int i = 0; i < BATCHES; i++) {
        time_region(&region_ns);
        time_calls(&calls_ns);
        time_readings(&readings_ns);
    }
    printf("%.2f %.2f %.2f\n", region_ns, calls_ns, readings_ns);
}
