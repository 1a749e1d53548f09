#include "store/timeline_copy.h"

#include "store/optional_tables.h"
#include "store/scan.h"
#include "store/timeline.h"
#include "store/untrusted.h"

#define MOST_THREADS 8
#define MOST_PENDING (4 * MOST_THREADS)

struct TimelineCopier {
    StoreWriter *writer;
    GThreadPool *pool;
    GAsyncQueue *done;
    unsigned pending;
    SampleChange *change;
    const void *context;
};

typedef struct {
    Scan scan; /* its own, for the damage */
    int64_t id;
    TimelineBlock block; /* no entries, if none are left */
} Task;

static void rewrite_block(void *data, void *context)
{
    Task *task = data;
    const TimelineCopier *copier = context;
    g_autoptr(GBytes) old = g_steal_pointer(&task->block.entries);
    g_autoptr(GArray) entries =
        scan_timeline_block(&task->scan, g_bytes_get_data(old, NULL), g_bytes_get_size(old));
    for (guint i = 0; copier->change && i < entries->len; i++) {
        StoreSample *entry = &g_array_index(entries, StoreSample, i);
        copier->change(entry, copier->context);
        entry->time_ns -= entry->time_ns % TIMELINE_TICK_NS;
    }
    if (entries->len > 0)
        task->block = timeline_encode(entries);
    g_async_queue_push(copier->done, task);
}

TimelineCopier *timeline_copier_new(StoreWriter *writer, GError **error)
{
    g_autoptr(TimelineCopier) copier = g_new(TimelineCopier, 1);
    *copier = (TimelineCopier){writer, .done = g_async_queue_new()};
    GError *failure = NULL;
    copier->pool = g_thread_pool_new(
        rewrite_block, copier, (int)MIN(g_get_num_processors(), MOST_THREADS), true, &failure);
    if (!failure)
        return g_steal_pointer(&copier);
    g_propagate_prefixed_error(error, failure, "cannot copy the samples: ");
    return NULL;
}

void timeline_copier_free(TimelineCopier *copier)
{
    if (copier->pool)
        g_thread_pool_free(copier->pool, false, true);
    g_async_queue_unref(copier->done);
    g_free(copier);
}

static void finish_task(TimelineCopier *copier, Scan *scan)
{
    g_autofree Task *task = g_async_queue_pop(copier->done);
    g_autoptr(GBytes) entries = task->block.entries;
    copier->pending--;
    scan_require(scan, !task->scan.damage, task->scan.damage);
    if (entries)
        store_writer_put_timeline_block(copier->writer, task->id, task->block);
}

static void take_block(Scan *scan)
{
    TimelineCopier *copier = scan->context;
    const void *bytes = sqlite3_column_blob(scan->row, 0);
    TimelineBlock block = {scan_integer(scan, 1), scan_integer(scan, 2),
                           g_bytes_new(bytes, sqlite3_column_bytes(scan->row, 0))};
    int64_t id = store_writer_new_timeline_block(copier->writer);
    if (!copier->change && scan->result->run.finished == 1 &&
        scan_ids_are_indexes(scan->source, THREADS)) {
        store_writer_put_timeline_block(copier->writer, id, block);
        g_bytes_unref(block.entries);
        return;
    }
    g_thread_pool_push(copier->pool, g_memdup2(&(Task){*scan, id, block}, sizeof(Task)), NULL);
    if (++copier->pending == MOST_PENDING)
        finish_task(copier, scan);
}

bool timeline_copier_copy(TimelineCopier *copier, const Result *result, int64_t to_ns,
                          SampleChange *change, const void *context, GError **error)
{
    copier->change = change;
    copier->context = context;
    Scan scan = scan_of_range(result, 0, to_ns, copier);
    bool good = scan_rows(&scan, result->path, "SELECT entries, first_ns, last_ns FROM timeline",
                          take_block, error);
    while (copier->pending > 0)
        finish_task(copier, &scan);
    if (!good || !scan.damage)
        return good;
    result->source->has_failed = true;
    return untrusted_fail_damaged(error, result->path, scan.damage);
}
