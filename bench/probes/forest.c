/* A large profile, quickly: 200 threads take turns at 100,000 call paths through 64 functions. */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

enum {
    THREADS = 200,
    PATHS = 100000,
    SHARED_DEPTH = 10, /* as in real programs, paths part only some way from the root */
    LEAST_DEPTH = 18,
    SPIN_ROUNDS = 20000,
};

typedef void Step(uint64_t path, int depth);
static Step *const steps[64];
static double thread_seconds;

static uint64_t mix(uint64_t value)
{
    value = (value ^ value >> 31) * 0x9e3779b97f4a7c15;
    return value ^ value >> 29;
}

static inline __attribute__((always_inline)) void go_on(uint64_t path, int depth)
{
    if (depth == LEAST_DEPTH + (int)(path % 4)) {
        for (int round = 0; round < SPIN_ROUNDS; round++)
            __asm__ volatile("");
        return;
    }
    int known_bits = depth < SHARED_DEPTH ? 1 : 2 * (depth - SHARED_DEPTH) + 3;
    steps[mix((path & ((1U << known_bits) - 1)) * 64 + depth + 1) % 64](path, depth + 1);
    __asm__ volatile(""); /* no tail call */
}

// clang-format off
#define EIGHT(DO, a) DO(a##0) DO(a##1) DO(a##2) DO(a##3) DO(a##4) DO(a##5) DO(a##6) DO(a##7)
#define EACH(DO) EIGHT(DO, 0) EIGHT(DO, 1) EIGHT(DO, 2) EIGHT(DO, 3) \
                 EIGHT(DO, 4) EIGHT(DO, 5) EIGHT(DO, 6) EIGHT(DO, 7)
#define DEFINE(n) static void step_##n(uint64_t path, int depth) \
                  { __asm__ volatile("" : : "r"(1##n)); go_on(path, depth); }
#define LIST(n) step_##n,
EACH(DEFINE)
static Step *const steps[64] = {EACH(LIST)};
// clang-format on

static void *wander(void *seed)
{
    uint64_t state = (uintptr_t)seed;
    for (struct timespec used = {0};
         (double)used.tv_sec + (double)used.tv_nsec / 1e9 < thread_seconds;
         clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used))
        for (int i = 0; i < 100; i++)
            go_on((state = mix(state + 1)) % PATHS, 0);
    return NULL;
}

/* The argument is the CPU time to use in all, in seconds. */
int main(int argc, char **argv)
{
    thread_seconds = (argc > 1 ? strtod(argv[1], NULL) : 1) / THREADS;
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, wander, (void *)(i << 32));
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}
