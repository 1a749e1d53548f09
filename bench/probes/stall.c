/* Spins on the clock under 30 frames, and prints the median gap between readings in nanoseconds.
 * Only interruptions leave gaps, and under a profiler most interruptions are samples. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    FRAMES = 30,
    FRAMES_OUTSIDE_DESCENT = 6, /* three that start a program, main, and the clock's two */
    SPIN_NS = 1000000000,
    LEAST_GAP_NS = 1500,
    MOST_GAPS = 1 << 17,
};

static int64_t gaps[MOST_GAPS];
static size_t gap_count;

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void collect_gaps(void)
{
    int64_t last = now_ns(), end = last + SPIN_NS;
    while (last < end && gap_count < MOST_GAPS) {
        int64_t now = now_ns();
        if (now - last >= LEAST_GAP_NS)
            gaps[gap_count++] = now - last;
        last = now;
    }
}

static __attribute__((noinline)) void descend(int frames)
{
    char locals[96] = "";
    if (frames > 1)
        descend(frames - 1);
    else
        collect_gaps();
    __asm__ volatile("" : : "r"(locals) : "memory");
}

static int ascending(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

int main(void)
{
    descend(FRAMES - FRAMES_OUTSIDE_DESCENT);
    qsort(gaps, gap_count, sizeof *gaps, ascending);
    printf("%lld\n", (long long)gaps[gap_count / 2]);
}
