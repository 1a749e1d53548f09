/* The recorder's half of an analysis that sums inside the program, such as call counts. */
#pragma once

#include "record/agent/agent_records.h"

typedef struct Collector Collector;

/* It is the first member of a larger structure. Times are CLOCK_MONOTONIC's. */
struct Collector {
    WireFamily family;
    /* A record of that family, as agent_records_take gets it. */
    void (*take)(Collector *self, WireHeader *record, size_t size);
    /* Optional: after each drain. Returns how long it can wait for the next. */
    int64_t (*poll)(Collector *self, int64_t now_ns);
    /* Puts what is new in the profile's batch; `last` if nothing will follow. */
    void (*settle)(Collector *self, int64_t now_ns, bool last);
    void (*free)(Collector *self);
};

/* Called before the program starts. It fills in its settings in `shared`. */
typedef Collector *CollectorMaker(AgentRecords *records, WireShared *shared,
                                  const Analyses *analyses, GError **error);
CollectorMaker timing_collector_new, heap_collector_new;
Collector *mpi_collector_new(AgentRecords *records, WireShared *shared, const Analyses *analyses);

/* The same for counting calls and, if functions are traced, for timing them. */
bool call_collectors_add(GPtrArray *collectors, AgentRecords *records, WireShared *shared,
                         const Analyses *analyses, GError **error);
