/* What was learnt in a fraction of a second: the unit in which the thread that drains the rings
 * hands its work to the one that writes the result. */
#pragma once

#include "record/modules.h"
#include "store/region_rows.h"
#include "store/rows.h"
#include "symbols/jit/spelling.h"

/* What a runtime calls a place in the code that it made. It never changes. */
typedef struct {
    const char *root; /* as an OpenedFile's, for its source files */
    JitRuntimes runtimes;
    uint32_t count;
    JitFrame frames[];
} GeneratedName;

/* One of generated code may come again, with the name that it lacked. */
typedef struct {
    uint32_t id;
    const Module *module;
    uint64_t address;
    const GeneratedName *name; /* or NULL */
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

typedef struct StackNames StackNames;

/* Its name, its type, and what writes it; in the order of writing. */
#define BATCH_MPI_ROWS(X)                                                                          \
    X(nodes, StoreNode, store_writer_put_node)                                                     \
    X(clock_readings, StoreClockReading, store_writer_put_clock_reading)                           \
    X(loads, StoreNodeLoad, store_writer_add_node_load)                                            \
    X(ranks, StoreRank, store_writer_put_rank)                                                     \
    X(sites, StoreMpiSite, store_writer_put_mpi_site)                                              \
    X(sizes, StoreMpiSize, store_writer_put_mpi_size)                                              \
    X(pairs, StoreMpiPair, store_writer_put_mpi_pair)                                              \
    X(members, StoreMpiMember, store_writer_put_mpi_member)                                        \
    X(open_calls, StoreMpiOpenCall, store_writer_put_mpi_open_call)                                \
    X(slices, StoreMpiSlice, store_writer_add_mpi_slice)                                           \
    X(step_blocks, StoreMpiStepBlock, store_writer_add_mpi_step_block)                             \
    X(steps, StoreMpiStep, store_writer_add_mpi_step)

typedef struct {
#define DECLARE_ROWS(name, Type, put) GArray *name;
    BATCH_MPI_ROWS(DECLARE_ROWS)
    StackNames *names; /* which are to learn of this batch; or NULL */
} BatchMpi;

#define BATCH_REGION_ROWS(X)                                                                       \
    X(regions, StoreRegion, store_writer_add_region)                                               \
    X(totals, StoreRegionTotal, store_writer_put_region_total)                                     \
    X(spans, StoreRegionSpan, store_writer_add_region_span)                                        \
    X(stays, StoreRegionStay, store_writer_add_region_stay)

typedef struct {
    BATCH_REGION_ROWS(DECLARE_ROWS)
#undef DECLARE_ROWS
} BatchRegions;

typedef struct {
    StoreRun run;
    bool is_awaited;         /* see archiver_commit */
    GArray *warnings;        /* Warning */
    GArray *processes;       /* StoreProcess */
    GArray *threads;         /* StoreThread */
    GArray *locations;       /* NewLocation */
    GArray *stacks;          /* NewStack */
    GArray *samples;         /* StoreSample */
    GArray *corrections;     /* StoreCorrection */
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
    BatchMpi mpi;
    BatchRegions regions;
    GStringChunk *text; /* holds the names and messages */
} Batch;

Batch *batch_new(void);
void batch_free(Batch *batch);
size_t batch_bytes(const Batch *batch); /* about what its rows take in memory */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Batch, batch_free)
