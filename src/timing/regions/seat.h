/* Each thread's place in the area: the recorder's, or else the process's own. */
#pragma once

#include <errno.h>
#include <sys/syscall.h>
#include <time.h>

#include "arch/arch.h"
#include "wire/regions.h"

typedef struct {
    WireRegionThread *thread; /* NULL until it is taken */
    WireRegionArea *area;     /* without `thread`, there was no room */
    _Atomic uint64_t *watch;
    uint32_t inherited_depth; /* regions that were open when the process was forked */
} Seat;

extern __thread Seat seat __attribute__((tls_model("initial-exec"), visibility("hidden")));

/* Returns whether `seat.thread` is now set. */
bool seat_take(void);

__attribute__((noinline, unused)) static uint64_t monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline uint64_t area_tick(const WireRegionArea *area)
{
    return __builtin_expect(area->counts_cycles, true) ? arch_cycles() : monotonic_ns();
}

static inline bool thread_has_left(const WireRegionThread *thread)
{
    return arch_syscall(SYS_tgkill, thread->pid, thread->tid, 0, 0) == -ESRCH;
}

/* An area for a process that has no recorder, or NULL if there is no use for one. */
WireRegionArea *alone_open_area(void);

/* The one that is in use, or NULL. */
WireRegionArea *seat_own_area(void);
