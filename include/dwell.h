/* libdwell: clocks, named regions and a benchmark harness, for C99 and C++11 or later.
 *
 *     cc app.c $(pkg-config --cflags --libs dwell)
 *
 * The library needs only the C library, and no setting up. docs/libdwell.md is its manual. */
#ifndef DWELL_H
#define DWELL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DWELL_API __attribute__((__visibility__("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* That of the library in use, such as "1.2.3". */
DWELL_API const char *dwell_version(void);

/* ---- Clocks (docs/clocks.md) -------------------------------------------------------------------
 * Any thread may call these. They take no lock, allocate nothing and leave errno alone. */

typedef enum dwell_clock {
    /* Elapsed time. */
    DWELL_CLOCK_MONOTONIC = 0,
    DWELL_CLOCK_CYCLES = 1,            /* the cycle counter, between fences */
    DWELL_CLOCK_CYCLES_UNFENCED = 2,   /* cheaper, but it overtakes earlier instructions */
    DWELL_CLOCK_CYCLES_SERIALIZED = 3, /* waits for stores too, by cpuid, which traps in a VM */
    /* CPU time, user and system together. */
    DWELL_CLOCK_THREAD_CPU = 4,
    DWELL_CLOCK_PROCESS_CPU = 5,
    DWELL_CLOCK_CLOCK = 6, /* of the process, by clock() */
    DWELL_CLOCK_TIMES = 7, /* of the process, by times() */
    /* No clock: it keeps room in the type for later ones. */
    DWELL_CLOCK_NONE = 0x7fffffff
} dwell_clock;

/* Such as "thread-cpu". Clocks are numbered from 0 with no gap; past the last, this gives NULL. */
DWELL_API const char *dwell_clock_name(dwell_clock which);

/* In the clock's own ticks, from an arbitrary start. 0 if there is no such clock. */
DWELL_API uint64_t dwell_clock_ticks(dwell_clock which);

/* The length of a tick. The first call for the cycle counter takes half a millisecond to measure
 * it. 0 if there is no such clock. */
DWELL_API double dwell_clock_tick_ns(dwell_clock which);

/* Whether the processor promises that the counter keeps its rate at any frequency, and asleep. */
DWELL_API bool dwell_cycles_invariant(void);

/* Whether the kernel has found that the counter keeps time, and that all CPUs agree on it. */
DWELL_API bool dwell_cycles_synchronized(void);

/* A plain value, with nothing to free. Its members are the library's own. */
typedef struct dwell_timer {
    uint64_t opaque[4];
} dwell_timer;

/* What may be wrong with an interval. */
enum {
    DWELL_INTERVAL_MIGRATED = 1,  /* it ended on another CPU than it began on */
    DWELL_INTERVAL_TOO_SHORT = 2, /* a tick and the cost of a reading are over 1% of it */
    DWELL_INTERVAL_UNRELIABLE = 4 /* do not use it: docs/clocks.md lists the causes */
};

typedef struct dwell_interval {
    double ns;
    uint64_t ticks;
    uint32_t flags; /* DWELL_INTERVAL_* */
} dwell_interval;

/* A clock's first timer calibrates it before it starts. */
DWELL_API dwell_timer dwell_timer_start(dwell_clock which);

/* The time since the start, with the cost of one reading in it. The timer goes on. */
DWELL_API dwell_interval dwell_timer_elapsed(const dwell_timer *timer);

/* ---- Regions (docs/regions.md) -------------------------------------------------------------- */

/* ---- Benchmarks (docs/harness.md) ----------------------------------------------------------- */

#ifdef __cplusplus
}
#endif

#endif
