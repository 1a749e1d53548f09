/* Writes one result. One thread at a time may use a writer.
 *
 * Rows become visible, all together, at the next commit. A put never fails by itself: the first
 * error is kept and returned by every later commit, and the file stays as last committed. */
#pragma once

#include <glib.h>

#include "store/rows.h"

typedef struct StoreWriter StoreWriter;

/* Proves that the result can be written, under a temporary name, and replaces nothing yet.
 * With a NULL `path` it will be PROGRAM.N.dwell in the current folder; with a NULL `program` too,
 * PROGRAM is that of the run. */
StoreWriter *store_writer_new(const char *path, const char *program, GError **error);

/* Commits, and gives the result its name. Only a `path` that was given replaces a file. */
bool store_writer_publish(StoreWriter *writer, GError **error);
const char *store_writer_path(const StoreWriter *writer);
const char *store_writer_draft(const StoreWriter *writer); /* its name until then */

/* Drops what is not committed. A result that was never published is removed. */
void store_writer_free(StoreWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StoreWriter, store_writer_free)

/* Each of these replaces the row with the same id, or the warning with the same topic. */
void store_writer_put_run(StoreWriter *writer, const StoreRun *run);
void store_writer_put_warning(StoreWriter *writer, const char *topic, const char *message);
void store_writer_put_process(StoreWriter *writer, const StoreProcess *process);
void store_writer_put_thread(StoreWriter *writer, const StoreThread *thread);
void store_writer_put_module(StoreWriter *writer, const StoreModule *module);

/* A code address with its frames, outermost first; there is at least one. Replaces likewise. */
void store_writer_put_location(StoreWriter *writer, uint32_t id, uint32_t module_id,
                               uint64_t address, const StoreFrame *frames, size_t count);

/* A node of the stack tree. Ids have no gaps, and a parent's is lower than its children's. */
void store_writer_add_stack(StoreWriter *writer, uint32_t id, uint32_t parent_id,
                            uint32_t location_id);

/* Adds to the totals and the timeline. The samples are nearly, but not quite, in time order. */
void store_writer_add_samples(StoreWriter *writer, const StoreSample *samples, size_t count);

/* Takes StoreCorrections, which it sorts. It may add stacks, so no other may follow. */
void store_writer_correct(StoreWriter *writer, GArray *corrections);

/* The totals alone, for a timeline that is copied. Nothing is negative. */
void store_writer_add_total(StoreWriter *writer, const StoreSample *key, int64_t samples,
                            int64_t cpu_ns);
void store_writer_add_bin_total(StoreWriter *writer, const StoreSample *key, int64_t cpu_ns);

void store_writer_put_object(StoreWriter *writer, const StoreObject *object);

/* A wait that has ended must be withdrawn in the commit that adds it. */
void store_writer_put_open_wait(StoreWriter *writer, const StoreOpenWait *wait);

/* These add to totals, and keep what --from, --to and the critical path need. */
void store_writer_add_concurrency(StoreWriter *writer, const StoreConcurrency *rows, size_t count);
void store_writer_add_waits(StoreWriter *writer, const StoreWait *waits, size_t count);
void store_writer_add_io(StoreWriter *writer, const StoreIo *rows, size_t count);

/* None is empty, and those of one thread do not overlap. */
void store_writer_add_spans(StoreWriter *writer, const StoreSpan *spans, size_t count);

/* call_rows.h and heap_rows.h say what each of these adds to, or replaces. */
void store_writer_add_call(StoreWriter *writer, const StoreCall *row);
void store_writer_put_coverage(StoreWriter *writer, const StoreCoverage *row);
void store_writer_put_uncounted(StoreWriter *writer, const StoreUncounted *row);
void store_writer_put_timing(StoreWriter *writer, const StoreTiming *row);
void store_writer_add_timing(StoreWriter *writer, const StoreTiming *row);
void store_writer_add_timing_bucket(StoreWriter *writer, const StoreTimingBucket *row);
void store_writer_add_call_span(StoreWriter *writer, const StoreCallSpan *row);
void store_writer_put_heap_site(StoreWriter *writer, const StoreHeapSite *row);
void store_writer_put_heap(StoreWriter *writer, const StoreHeap *row);
void store_writer_put_heap_size(StoreWriter *writer, const StoreHeapSize *row);
void store_writer_add_heap_level(StoreWriter *writer, const StoreHeapLevel *row);

/* Says where moved source trees are, as SourceOptions does. `maps` must outlive the writer. */
void store_writer_map_sources(StoreWriter *writer, char *const *maps);

/* Says that a module, or a source file of code that has none, is under another "/" than Dwell's.
 * `root` is a folder through which that can be seen for as long as sources are copied, or NULL. */
void store_writer_put_root(StoreWriter *writer, const char *path, const char *root);

/* Copies in the source files where the samples, waits or allocations show enough to look at. */
void store_writer_embed_sources(StoreWriter *writer);

/* Gives a file a text that another result holds. */
void store_writer_put_source(StoreWriter *writer, const char *path, const char *source,
                             bool newer_than_code);

/* A reader that holds the file does not fail a commit: the rows wait for the next one.
 * The last commit, which waits for readers instead, is store_writer_finish. */
bool store_writer_commit(StoreWriter *writer, GError **error);
bool store_writer_finish(StoreWriter *writer, GError **error);
