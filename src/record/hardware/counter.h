/* One event on one PMU: how it is opened, and what it has counted. */
#pragma once

#include "pmu/event_list.h"
#include "record/kernel/perf_event.h"
#include "store/counter_rows.h"

/* As read(2) gives it. */
typedef struct {
    uint64_t count;
    uint64_t running_ns;
    uint64_t lost_samples;
} Reading;

typedef struct {
    int fd;
    int cpu; /* or -1, for all */
    Reading skipped;
} OpenEvent;

typedef struct Counter Counter;
struct Counter {
    uint32_t id;
    PmuEvent event;
    struct perf_event_attr description;
    const Counter *leader; /* itself, if it leads its group or is alone */
    char *problem;         /* why it does not count, or NULL */
    GArray *opened;        /* OpenEvent */
};

/* It has a problem if the event is known to be beyond this machine or this user. */
Counter *counter_new(uint32_t id, const PmuEvent *event, const PerfAccess *access);
void counter_free(Counter *counter);

/* Gives it up, after the kernel has answered with `cause`. */
void counter_refuse(Counter *counter, int cause);

/* The kernel counts it itself, and so never runs out of counters for it. */
bool counter_is_software(const Counter *counter);
bool counter_is_sampled(const Counter *counter);
bool counter_runs_on(const Counter *counter, int cpu);

/* The sum of its events on the CPUs of `other`, which may be itself. */
Reading counter_read(const Counter *counter, const Counter *other);

/* What it has counted so far is left out from now on. */
void counter_restart(Counter *counter);
