#include "record/batch.h"

#include "record/mpi/stack_names.h"
#include "store/mpi_writer.h"

#define MAKE_ROWS(name, Type, put) .name = g_array_new(false, false, sizeof(Type)),
#define FREE_ROWS(name, Type, put) g_array_unref(batch->mpi.name);
#define FREE_REGION_ROWS(name, Type, put) g_array_unref(batch->regions.name);

Batch *batch_new(void)
{
    Batch *batch = g_new(Batch, 1);
    *batch = (Batch){
        .warnings = g_array_new(false, false, sizeof(Warning)),
        .processes = g_array_new(false, false, sizeof(StoreProcess)),
        .threads = g_array_new(false, false, sizeof(StoreThread)),
        .locations = g_array_new(false, false, sizeof(NewLocation)),
        .stacks = g_array_new(false, false, sizeof(NewStack)),
        .samples = g_array_new(false, false, sizeof(StoreSample)),
        .corrections = g_array_new(false, false, sizeof(StoreCorrection)),
        .objects = g_array_new(false, false, sizeof(NewObject)),
        .concurrency = g_array_new(false, false, sizeof(StoreConcurrency)),
        .waits = g_array_new(false, false, sizeof(StoreWait)),
        .open_waits = g_array_new(false, false, sizeof(StoreOpenWait)),
        .io = g_array_new(false, false, sizeof(StoreIo)),
        .spans = g_array_new(false, false, sizeof(StoreSpan)),
        .calls = g_array_new(false, false, sizeof(StoreCall)),
        .coverage = g_array_new(false, false, sizeof(StoreCoverage)),
        .uncounted = g_array_new(false, false, sizeof(StoreUncounted)),
        .timings = g_array_new(false, false, sizeof(StoreTiming)),
        .timing_buckets = g_array_new(false, false, sizeof(StoreTimingBucket)),
        .call_spans = g_array_new(false, false, sizeof(StoreCallSpan)),
        .heap_sites = g_array_new(false, false, sizeof(StoreHeapSite)),
        .heaps = g_array_new(false, false, sizeof(StoreHeap)),
        .heap_sizes = g_array_new(false, false, sizeof(StoreHeapSize)),
        .heap_levels = g_array_new(false, false, sizeof(StoreHeapLevel)),
        .counters = g_array_new(false, false, sizeof(StoreCounter)),
        .counter_samples = g_array_new(false, false, sizeof(StoreCounterSample)),
        .cpu_times = g_array_new(false, false, sizeof(StoreCpuTime)),
        .mpi = {BATCH_MPI_ROWS(MAKE_ROWS)},
        .regions = {BATCH_REGION_ROWS(MAKE_ROWS)},
        .text = g_string_chunk_new(256),
    };
    g_array_set_clear_func(batch->mpi.step_blocks, store_mpi_step_block_clear);
    return batch;
}

void batch_free(Batch *batch)
{
    g_array_unref(batch->warnings);
    g_array_unref(batch->processes);
    g_array_unref(batch->threads);
    g_array_unref(batch->locations);
    g_array_unref(batch->stacks);
    g_array_unref(batch->samples);
    g_array_unref(batch->corrections);
    g_array_unref(batch->objects);
    g_array_unref(batch->concurrency);
    g_array_unref(batch->waits);
    g_array_unref(batch->open_waits);
    g_array_unref(batch->io);
    g_array_unref(batch->spans);
    g_array_unref(batch->calls);
    g_array_unref(batch->coverage);
    g_array_unref(batch->uncounted);
    g_array_unref(batch->timings);
    g_array_unref(batch->timing_buckets);
    g_array_unref(batch->call_spans);
    g_array_unref(batch->heap_sites);
    g_array_unref(batch->heaps);
    g_array_unref(batch->heap_sizes);
    g_array_unref(batch->heap_levels);
    g_array_unref(batch->counters);
    g_array_unref(batch->counter_samples);
    g_array_unref(batch->cpu_times);
    BATCH_MPI_ROWS(FREE_ROWS)
    BATCH_REGION_ROWS(FREE_REGION_ROWS)
    g_clear_pointer(&batch->mpi.names, stack_names_unref);
    g_string_chunk_free(batch->text);
    g_free(batch);
}
