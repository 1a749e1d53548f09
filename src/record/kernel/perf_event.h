/* Opening perf events, and explaining why they cannot be opened. */
#pragma once

#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A disabled software event that counts only in user space, which is all that an ordinary user
 * may ask for. Its records are timed by CLOCK_MONOTONIC. */
struct perf_event_attr perf_event_describe(enum perf_sw_ids kind);

/* Returns a close-on-exec descriptor, or -1 with errno set. */
int perf_event_open(const struct perf_event_attr *description, pid_t tid, int cpu);

bool perf_event_enable(int fd);

/* Whether, with this event open, few descriptors are left for the files that Dwell must read. */
bool perf_event_is_near_limit(int fd);

/* What this process may do, found by trying. */
typedef struct {
    bool allowed;
    bool sees_kernel;
    char *denial; /* if it is not allowed: why */
    char *remedy; /* the command that would allow it; NULL if there is none */
} PerfAccess;

PerfAccess perf_access_probe(void);
void perf_access_clear(PerfAccess *access);

/* A disabled event that sends `signal` to a thread each time it has run for `period_ns`, unless it
 * is in the kernel then. It ends when its descriptor is closed, or the thread calls exec. */
int perf_event_open_pacer(pid_t tid, int64_t period_ns, int signal);
