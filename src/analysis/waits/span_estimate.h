/* Thread states for a result that recorded none, from its samples and waits. */
#pragma once

#include "analysis/waits/thread_spans.h"

/* As thread_spans_read, though a span may be cut short before the range. */
GArray *span_estimate(const Result *result, int64_t from_ns, int64_t to_ns, GError **error);
