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

/* What an event is opened for. */
typedef struct {
    pid_t tid;      /* with all that it starts; or -1, for all that runs on a CPU */
    int cgroup;     /* with no thread: the folder of the only group to follow, or -1 */
    bool from_exec; /* rather than at once */
} PerfTarget;

/* Likewise, in the group of `leader` unless that is -1. */
int perf_event_open_for(const struct perf_event_attr *description, const PerfTarget *target,
                        int cpu, int leader);

/* Of an event and its inherited copies. */
bool perf_event_enable(int fd);
bool perf_event_disable(int fd);

/* PERF_FORMAT_LOST, or 0 before Linux 6.0. */
uint64_t perf_event_lost_format(void);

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
