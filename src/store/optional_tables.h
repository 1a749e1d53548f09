/* Tables that a result gets only when their first row comes, for the files that make up the writer.
 */
#pragma once

#include "store/activity_writer.h"
#include "store/timeline.h"
#include "store/writer.h"

typedef enum {
    OPTIONAL_CALLS,    /* calls.sql */
    OPTIONAL_HEAP,     /* heap.sql */
    OPTIONAL_CODE,     /* code.sql */
    OPTIONAL_COUNTERS, /* counters.sql */
    OPTIONAL_SYSTEM,   /* system.sql */
    OPTIONAL_MPI,      /* mpi.sql */
    OPTIONAL_MERGED,   /* merged.sql */
    OPTIONAL_REGIONS,  /* regions.sql */
    OPTIONAL_KINDS,
} OptionalTables;

/* The writer's connection, on which these tables now exist. */
Connection *store_writer_tables(StoreWriter *writer, OptionalTables tables);

/* For rows that also go into timed blocks. */
ActivityWriter *store_writer_activity(StoreWriter *writer);

/* Adds to the totals alone, or for a `sign` of -1 takes away. It sorts the samples. */
void store_writer_total_samples(StoreWriter *writer, StoreSample *samples, size_t count, int sign);

/* The id for a block that the caller encodes. */
int64_t store_writer_new_timeline_block(StoreWriter *writer);
void store_writer_put_timeline_block(StoreWriter *writer, int64_t id, TimelineBlock block);

/* The ids of a frame's function and of a file, which get rows if they are new. No path gives 0. */
uint32_t store_writer_function_id(StoreWriter *writer, uint32_t module_id, const StoreFrame *frame);
uint32_t store_writer_file_id(StoreWriter *writer, const char *path);

/* Gives the file its text now, rather than when the recording ends. */
void store_writer_embed_source(StoreWriter *writer, uint32_t file_id, uint32_t module_id);
