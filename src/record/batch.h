/* What was learnt in a fraction of a second: the unit in which the thread that drains the rings
 * hands its work to the one that writes the result. */
#pragma once

#include "record/modules.h"
#include "store/rows.h"

typedef struct {
    uint32_t id;
    const Module *module;
    uint64_t address;
} NewLocation;

typedef struct {
    uint32_t id;
    uint32_t parent_id;
    uint32_t location_id;
} NewStack;

/* With a module, it is a variable at that link-time address, and has yet to be named. */
typedef struct {
    StoreObject row;
    const Module *module;
    uint64_t address;
} NewObject;

typedef struct {
    const char *topic;
    const char *message;
} Warning;

typedef struct {
    StoreRun run;
    GArray *warnings;        /* Warning */
    GArray *processes;       /* StoreProcess */
    GArray *threads;         /* StoreThread */
    GArray *locations;       /* NewLocation */
    GArray *stacks;          /* NewStack */
    GArray *samples;         /* StoreSample */
    GArray *objects;         /* NewObject */
    GArray *concurrency;     /* StoreConcurrency */
    GArray *waits;           /* StoreWait */
    GArray *open_waits;      /* StoreOpenWait */
    GArray *io;              /* StoreIo */
    GArray *spans;           /* StoreSpan */
    GArray *calls;           /* StoreCall */
    GArray *coverage;        /* StoreCoverage */
    GArray *uncounted;       /* StoreUncounted */
    GArray *timings;         /* StoreTiming */
    GArray *timing_buckets;  /* StoreTimingBucket */
    GArray *call_spans;      /* StoreCallSpan */
    GArray *heap_sites;      /* StoreHeapSite */
    GArray *heaps;           /* StoreHeap */
    GArray *heap_sizes;      /* StoreHeapSize */
    GArray *heap_levels;     /* StoreHeapLevel */
    GArray *counters;        /* StoreCounter */
    GArray *counter_samples; /* StoreCounterSample */
    GArray *cpu_times;       /* StoreCpuTime */
    GStringChunk *text;      /* holds the names and messages */
} Batch;

Batch *batch_new(void);
void batch_free(Batch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Batch, batch_free)
