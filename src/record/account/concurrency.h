/* How many threads are at work at each moment, against the CPUs that the program may use.
 * Times are the result's. */
#pragma once

#include <sched.h>

#include "record/profile.h"

typedef enum {
    LOAD_NONE, /* blocked, or spinning in a wait */
    LOAD_READY,
    LOAD_WORKING,
    LOADS,
} Load;

typedef struct {
    Profile *profile;
    /* Without context switches, every thread that is not in a wait seems to be working. */
    bool is_estimate;
    uint32_t threads[LOADS];
    int64_t since_ns;
    int64_t slice_start_ns;
    GArray *slice; /* StoreConcurrency */

    cpu_set_t affinity; /* of the threads that have been seen at work */
    int64_t quota_millicpus;
} Concurrency;

Concurrency *concurrency_new(Profile *profile, bool is_estimate);
void concurrency_free(Concurrency *concurrency);

void concurrency_change(Concurrency *concurrency, Load from, Load to, int64_t time_ns);
StoreBin concurrency_bin(const Concurrency *concurrency);

/* A thread at work may use these CPUs, within a quota; 0 if it has none. */
void concurrency_allow(Concurrency *concurrency, const cpu_set_t *affinity,
                       int64_t quota_millicpus);

/* Puts all up to `time_ns` into the profile's batch. */
void concurrency_settle(Concurrency *concurrency, int64_t time_ns);
