/* mpi_rows.h says what each row replaces, or adds to. One that a row refers to must come no later
 * than in the same commit. */
#pragma once

#include "store/writer.h"

void store_writer_put_node(StoreWriter *writer, const StoreNode *row);
void store_writer_put_clock_reading(StoreWriter *writer, const StoreClockReading *row);
void store_writer_put_rank(StoreWriter *writer, const StoreRank *row);
void store_writer_put_mpi_site(StoreWriter *writer, const StoreMpiSite *row);
void store_writer_put_mpi_size(StoreWriter *writer, const StoreMpiSize *row);
void store_writer_put_mpi_pair(StoreWriter *writer, const StoreMpiPair *row);
void store_writer_put_mpi_member(StoreWriter *writer, const StoreMpiMember *row);
void store_writer_put_mpi_open_call(StoreWriter *writer, const StoreMpiOpenCall *row);
void store_writer_add_mpi_wait_total(StoreWriter *writer, const StoreMpiWaitTotal *row);
void store_writer_add_mpi_delay(StoreWriter *writer, const StoreMpiDelay *row);

/* These go into timed blocks. */
void store_writer_add_node_load(StoreWriter *writer, const StoreNodeLoad *row);
void store_writer_add_mpi_slice(StoreWriter *writer, const StoreMpiSlice *row);
void store_writer_add_mpi_step(StoreWriter *writer, const StoreMpiStep *row);
void store_writer_add_mpi_message(StoreWriter *writer, const StoreMpiMessage *row);
void store_writer_add_mpi_wait(StoreWriter *writer, const StoreMpiWait *row);

/* Steps as the file holds them, in a thirtieth of the room. Any thread may pack them. */
typedef struct {
    int64_t start_ns;
    int64_t end_ns;
    GBytes *entries;
} StoreMpiStepBlock;

#define STORE_MPI_BLOCK_STEPS 8192 /* the most that one should have */

StoreMpiStepBlock store_mpi_step_block_pack(GArray *steps);
void store_mpi_step_block_clear(void *block);
void store_writer_add_mpi_step_block(StoreWriter *writer, const StoreMpiStepBlock *block);
