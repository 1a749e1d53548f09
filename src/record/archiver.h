/* Names and writes batches, on threads of its own, so that the rings never wait for a disk.
 *
 * Debug data can take minutes to read or download. A batch does not wait for that: it is committed
 * with the names of the symbol tables, which are replaced when the better ones are ready. */
#pragma once

#include "record/batch.h"
#include "store/writer.h"

typedef struct Archiver Archiver;

/* `writer` is the archiver's to use until it has finished. Unless the result `is_read_live`, it
 * gets only the better names, so that its ids do not depend on how soon those came. */
Archiver *archiver_new(StoreWriter *writer, bool is_read_live);

/* Takes `batch`. One whose run is finished is the last. */
void archiver_submit(Archiver *archiver, Batch *batch);

/* The same for one that is not the last, but waits until it can be read with its full names and its
 * instructions. Returns false if writing has failed. */
bool archiver_commit(Archiver *archiver, Batch *batch);

/* The size of the batches that it has not begun to write. */
size_t archiver_waiting_bytes(const Archiver *archiver);

/* A descriptor that turns readable once the last batch is stored, or writing has failed. */
int archiver_done_fd(const Archiver *archiver);

/* The module whose names are being read, or NULL. */
const Module *archiver_current_module(const Archiver *archiver);

/* Waits until it is done, and frees it. */
bool archiver_finish(Archiver *archiver, GError **error);
