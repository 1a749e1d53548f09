/* Prints the microseconds that a call of a tiny function takes. */
#include <stdio.h>
#include <time.h>

enum {
    CALLS = 2000
};

__attribute__((noinline)) void tiny(int value)
{
    __asm__ volatile("nop" : : "r"(value));
}

static double now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

int main(void)
{
    double start_us = now_us();
    for (int call = 0; call < CALLS; call++)
        tiny(call);
    printf("each call: %.1f\n", (now_us() - start_us) / CALLS);
}
