#include "record/batch.h"

#include "record/mpi/stack_names.h"
#include "store/mpi_writer.h"

#define OWN_ROWS(X)                                                                                \
    X(warnings, Warning)                                                                           \
    X(processes, StoreProcess)                                                                     \
    X(threads, StoreThread)                                                                        \
    X(locations, NewLocation)                                                                      \
    X(stacks, NewStack)                                                                            \
    X(samples, StoreSample)                                                                        \
    X(corrections, StoreCorrection)                                                                \
    X(objects, NewObject)                                                                          \
    X(concurrency, StoreConcurrency)                                                               \
    X(waits, StoreWait)                                                                            \
    X(open_waits, StoreOpenWait)                                                                   \
    X(io, StoreIo)                                                                                 \
    X(spans, StoreSpan)                                                                            \
    X(calls, StoreCall)                                                                            \
    X(coverage, StoreCoverage)                                                                     \
    X(uncounted, StoreUncounted)                                                                   \
    X(timings, StoreTiming)                                                                        \
    X(timing_buckets, StoreTimingBucket)                                                           \
    X(call_spans, StoreCallSpan)                                                                   \
    X(heap_sites, StoreHeapSite)                                                                   \
    X(heaps, StoreHeap)                                                                            \
    X(heap_sizes, StoreHeapSize)                                                                   \
    X(heap_levels, StoreHeapLevel)                                                                 \
    X(counters, StoreCounter)                                                                      \
    X(counter_samples, StoreCounterSample)                                                         \
    X(cpu_times, StoreCpuTime)

#define MAKE_ROWS(name, Type, ...) .name = g_array_new(false, false, sizeof(Type)),
#define OWN_TABLE(name, ...) batch->name,
#define MPI_TABLE(name, ...) batch->mpi.name,
#define REGION_TABLE(name, ...) batch->regions.name,
#define ALL_TABLES OWN_ROWS(OWN_TABLE) BATCH_MPI_ROWS(MPI_TABLE) BATCH_REGION_ROWS(REGION_TABLE)

enum {
    EMPTY_BATCH_BYTES = 4096,
};

Batch *batch_new(void)
{
    Batch *batch = g_new(Batch, 1);
    *batch = (Batch){.mpi = {BATCH_MPI_ROWS(MAKE_ROWS)},
                     .regions = {BATCH_REGION_ROWS(MAKE_ROWS)},
                     .text = g_string_chunk_new(256),
                     OWN_ROWS(MAKE_ROWS)};
    g_array_set_clear_func(batch->mpi.step_blocks, store_mpi_step_block_clear);
    return batch;
}

void batch_free(Batch *batch)
{
    GArray *const tables[] = {ALL_TABLES};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_array_unref(tables[i]);
    g_clear_pointer(&batch->mpi.names, stack_names_unref);
    g_string_chunk_free(batch->text);
    g_free(batch);
}

size_t batch_bytes(const Batch *batch)
{
    GArray *const tables[] = {ALL_TABLES};
    size_t bytes = EMPTY_BATCH_BYTES;
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        bytes += (size_t)tables[i]->len * g_array_get_element_size(tables[i]);
    const GArray *blocks = batch->mpi.step_blocks;
    for (guint i = 0; i < blocks->len; i++)
        bytes += g_bytes_get_size(g_array_index(blocks, StoreMpiStepBlock, i).entries);
    return bytes;
}
