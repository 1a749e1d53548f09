/* The writer's part for the tables of activity.sql, which it creates when the first row comes. */
#pragma once

#include "store/connection.h"
#include "store/events.h"

typedef struct ActivityWriter ActivityWriter;

/* `connection` must outlive it. */
ActivityWriter *activity_writer_new(Connection *connection);
void activity_writer_free(ActivityWriter *writer);

void activity_writer_put_object(ActivityWriter *writer, const StoreObject *object);
void activity_writer_add_bin_total(ActivityWriter *writer, const StoreSample *key, int64_t cpu_ns);
void activity_writer_add_waits(ActivityWriter *writer, const StoreWait *waits, size_t count);
void activity_writer_put_open_wait(ActivityWriter *writer, const StoreOpenWait *wait);
void activity_writer_add_concurrency(ActivityWriter *writer, const StoreConcurrency *rows,
                                     size_t count);
void activity_writer_add_io(ActivityWriter *writer, const StoreIo *rows, size_t count);
void activity_writer_add_spans(ActivityWriter *writer, const StoreSpan *spans, size_t count);
void activity_writer_add_call_span(ActivityWriter *writer, StoreCallSpan span);
void activity_writer_add_heap_level(ActivityWriter *writer, StoreHeapLevel level);
void activity_writer_add_counter_sample(ActivityWriter *writer, const StoreCounterSample *sample);

/* For a kind that has a PlainLayout. */
void activity_writer_add_plain(ActivityWriter *writer, EventKind kind, const void *row);
/* Likewise, rows that are encoded already. They follow all that were added before. */
void activity_writer_add_plain_block(ActivityWriter *writer, EventKind kind, EventSpan extent,
                                     GBytes *entries);

/* Writes what is still in memory, as must be done before a commit. */
void activity_writer_flush(ActivityWriter *writer);
