/* Prints the nanoseconds of CPU time that a call takes: in recursion, and among many pairs. */
#include <stdio.h>
#include <time.h>

#define APART __attribute__((noipa))

enum {
    DEPTH = 20,
    SPREADS = 8000,
    CALLS_IN_SPREAD = 1 + 16 + 16 * 16,
    ROUNDS = 15,
};

static volatile long sink;

// NOLINTNEXTLINE(misc-no-recursion): that is what is measured
APART static long branch_out(int depth)
{
    long calls = depth > 0 ? 1 + branch_out(depth - 1) + branch_out(depth - 1) : 1;
    __asm__ volatile("" : "+r"(calls));
    return calls;
}

#define FOUR(call) call, call, call, call
#define SIXTEEN(call) FOUR(call), FOUR(call), FOUR(call), FOUR(call)
#define EACH(X) X(a) X(b) X(c) X(d) X(e) X(f) X(g) X(h) X(i) X(j) X(k) X(l) X(m) X(n) X(o) X(p)

APART static void leaf(void)
{
    sink = 0;
}

#define DEFINE(name)                                                                               \
    APART static void branch_##name(void)                                                          \
    {                                                                                              \
        SIXTEEN(leaf());                                                                           \
        sink = 1;                                                                                  \
    }
EACH(DEFINE)

APART static void spread(void)
{
#define CALL(name) branch_##name();
    EACH(CALL)
    sink = 2;
}

static double cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double least(double one, double other)
{
    return one < other ? one : other;
}

int main(void)
{
    double recursive_ns = 1e9;
    double spread_ns = 1e9;
    for (int round = 0; round < ROUNDS; round++) {
        double start_ns = cpu_ns();
        long calls = branch_out(DEPTH);
        double middle_ns = cpu_ns();
        for (int i = 0; i < SPREADS; i++)
            spread();
        spread_ns = least(spread_ns, (cpu_ns() - middle_ns) / (SPREADS * CALLS_IN_SPREAD));
        recursive_ns = least(recursive_ns, (middle_ns - start_ns) / (double)calls);
    }
    printf("%.2f %.2f\n", recursive_ns, spread_ns);
    return 0;
}
