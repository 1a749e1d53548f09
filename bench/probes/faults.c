/* Touches fresh pages, and prints the nanoseconds that each fault took. */
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    PAGES = 4096,
    ROUNDS = 100,
};

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(void)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), size = PAGES * page;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return 1;
    madvise(memory, size, MADV_NOHUGEPAGE);
    double start = now_ns();
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t at = 0; at < size; at += page)
            ((volatile char *)memory)[at] = 1;
        madvise(memory, size, MADV_DONTNEED);
    }
    printf("%f\n", (now_ns() - start) / (PAGES * ROUNDS));
}
