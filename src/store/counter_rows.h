/* What -a hardware adds to a result. A counter is one event on one kind of core: a hybrid processor
 * has several of one name, which add up. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define STORE_MOST_COUNTERS 1024

/* Written, it replaces the row with its id. */
typedef struct {
    uint32_t id;
    const char *name;    /* as the user or the pipeline model spells it: "cycles", "r00c0" */
    const char *pmu;     /* "software", "cpu", "cpu_atom", "armv8_pmuv3_0"; NULL if it is absent */
    const char *problem; /* why it was not counted, with the way out; or NULL */
    int64_t count;       /* of the whole run, scaled up; STORE_UNKNOWN if it was not counted */
    /* The count is an estimate if it was running for less time than it could have been. */
    int64_t enabled_ns;
    int64_t running_ns;
    int64_t lost_samples;
    bool is_sampled;  /* it has stacks, and not only a count */
    bool is_precise;  /* a sample's address is that of the instruction that caused it */
    bool sees_kernel; /* else it counts only in user code */
} StoreCounter;

static inline bool store_counter_is_scaled(const StoreCounter *counter)
{
    return counter->running_ns > 0 && counter->running_ns < counter->enabled_ns;
}

/* Events that came since the thread's last such sample. They are written as they came, and read
 * scaled up like their counter's whole count. */
typedef struct {
    int64_t time_ns;
    int64_t count;
    uint32_t counter_id;
    uint32_t thread_id;
    uint32_t stack_id;
} StoreCounterSample;
