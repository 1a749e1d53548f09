/* The encoding of one block of timed rows. */
#pragma once

#include <glib.h>

#include "store/rows.h"

#define EVENTS_MAX_ROWS 65536

typedef enum {
    EVENTS_WAITS,           /* StoreWait */
    EVENTS_CONCURRENCY,     /* StoreConcurrency */
    EVENTS_IO,              /* StoreIo */
    EVENTS_SPANS,           /* StoreSpan */
    EVENTS_CALL_SPANS,      /* StoreCallSpan */
    EVENTS_HEAP_LEVELS,     /* StoreHeapLevel */
    EVENTS_COUNTER_SAMPLES, /* StoreCounterSample */
    EVENTS_NODE_LOADS,      /* StoreNodeLoad; it and the rest are as plain_events.h has them */
    EVENTS_MPI_SLICES,      /* StoreMpiSlice */
    EVENTS_MPI_STEPS,       /* StoreMpiStep */
    EVENTS_MPI_MESSAGES,    /* StoreMpiMessage */
    EVENTS_MPI_WAITS,       /* StoreMpiWait */
    EVENTS_REGION_SPANS,    /* StoreRegionSpan */
    EVENTS_REGION_STAYS,    /* StoreRegionStay */
    EVENT_KINDS,
} EventKind;

/* An empty array for rows of that kind. */
GArray *events_new(EventKind kind);

/* When the row at `index` begins and ends. */
typedef struct {
    int64_t start_ns;
    int64_t end_ns;
} EventSpan;
EventSpan events_span(EventKind kind, const GArray *rows, unsigned index);
EventSpan events_extent(EventKind kind, const GArray *rows); /* of them all */

/* No number is negative but an unknown resident size, and nothing ends before it starts. Rows that
 * have a PlainLayout are made so. */
GBytes *events_encode(EventKind kind, GArray *rows);

/* The rows, of which the same holds, or NULL if the block is damaged. */
GArray *events_decode(EventKind kind, const void *block, size_t size);

/* The one pointer that stands for a wait's reason; NULL if there is no such reason. */
const char *events_find_reason(const char *reason);
