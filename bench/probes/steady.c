/* steady SECONDS: goes round the same few dozen stacks for that much CPU time. */
#include <stdlib.h>
#include <time.h>

enum {
    DEPTHS = 16
};

static __attribute__((noinline)) void descend(int frames)
{
    if (frames > 0)
        descend(frames - 1);
    for (volatile int i = 0; i < 1000; i++)
        continue;
}

int main(int argc, char **argv)
{
    clock_t end = (argc > 1 ? atoi(argv[1]) : 1) * CLOCKS_PER_SEC;
    while (clock() < end)
        for (int round = 0; round < 10 * DEPTHS; round++)
            descend(round % DEPTHS);
}
