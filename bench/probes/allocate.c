/* Prints the nanoseconds that a malloc and free pair takes, ten calls deep: from one place, then
 * from 64 different stacks in turn with 1,000 blocks of mixed sizes alive. Given a number, it only
 * makes that many allocations of the second kind, and prints its peak resident kilobytes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    BATCHES = 50,
    PAIRS_IN_BATCH = 20000,
    OUTER_FRAMES = 7,
    LIVE_BLOCKS = 1000,
};

/* Keeps the call before it from becoming a jump, or from being merged with another. */
#define STAY(number) __asm__ volatile("# " #number ::: "memory")
#define NOINLINE __attribute__((noipa))

static void *volatile blocks[LIVE_BLOCKS];

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

NOINLINE static void from_one_place(unsigned long pairs)
{
    for (unsigned long pair = 0; pair < pairs; pair++) {
        blocks[0] = malloc(64);
        free(blocks[0]);
    }
    blocks[0] = NULL;
}

NOINLINE static void replace_block(unsigned long turn, int level)
{
    (void)level;
    free(blocks[turn % LIVE_BLOCKS]);
    blocks[turn % LIVE_BLOCKS] = malloc(16 + turn % 13 * 16);
}

NOINLINE static void branch(unsigned long turn, int level)
{
    void (*next)(unsigned long, int) = level == 0 ? replace_block : branch;
#define WAY(number)                                                                                \
    if ((turn >> 2 * level & 3) == number) {                                                       \
        next(turn, level - 1);                                                                     \
        STAY(number);                                                                              \
    }
    WAY(0) WAY(1) WAY(2) WAY(3)
}

NOINLINE static void from_many_stacks(unsigned long pairs)
{
    for (unsigned long turn = 0; turn < pairs; turn++)
        branch(turn, 2);
}

NOINLINE static void descend(int frames, void (*work)(unsigned long), unsigned long pairs)
{
    if (frames > 0)
        descend(frames - 1, work, pairs);
    else
        work(pairs);
    STAY(0);
}

static double time_pair(void (*work)(unsigned long))
{
    double best = 1e9;
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = now_ns();
        descend(OUTER_FRAMES, work, PAIRS_IN_BATCH);
        double each = (now_ns() - start) / PAIRS_IN_BATCH;
        best = each < best ? each : best;
    }
    return best;
}

int main(int count, char **arguments)
{
    if (count == 1) {
        double one_place = time_pair(from_one_place);
        printf("%f %f\n", one_place, time_pair(from_many_stacks));
        return 0;
    }
    descend(OUTER_FRAMES, from_many_stacks, strtoul(arguments[1], NULL, 10));
    /* rusage would count what the process held before its exec. */
    FILE *status = fopen("/proc/self/status", "r");
    for (char line[256]; status && fgets(line, sizeof line, status);) {
        if (strncmp(line, "VmHWM:", strlen("VmHWM:")) == 0)
            printf("%ld\n", strtol(line + strlen("VmHWM:"), NULL, 10));
    }
}
