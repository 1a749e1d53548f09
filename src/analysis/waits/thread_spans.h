/* What each thread was doing when: running, ready or blocked. */
#pragma once

#include "store/reader.h"

/* A stretch of one thread's life. Most are in one state throughout; where states changed faster
 * than the recorder keeps, a span holds the time of each. What the three leave of its length is
 * unknown. */
typedef struct {
    int64_t start_ns;
    int64_t end_ns;
    int64_t running_ns;
    int64_t ready_ns;
    int64_t blocked_ns;
    uint32_t thread_id;
} ThreadSpan;

/* The ThreadSpans that touch the range, whole, by thread and then by time. None is empty, and those
 * of one thread do not overlap. NULL if the result is damaged. */
GArray *thread_spans_read(const Result *result, int64_t from_ns, int64_t to_ns, GError **error);

/* NULL if the spans come from context switches. Otherwise a sentence that says what they were
 * estimated from, and how to get exact ones. */
const char *thread_spans_caveat(const Result *result);
