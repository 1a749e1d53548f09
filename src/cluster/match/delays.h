/* Shares out the waiting for each late call over what its thread was doing meanwhile. */
#pragma once

#include "cluster/merge/part.h"
#include "store/writer.h"

/* A late call, by its part's own ids. */
typedef struct {
    const MergePart *part;
    uint32_t thread_id;
    uint32_t site_id;
} Culprit;

typedef struct Delays Delays;

Delays *delays_new(const MergePart *parts, size_t count);

/* Some rank waited for it between these times of the common clock. */
void delays_add(Delays *delays, const Culprit *culprit, int64_t from_ns, int64_t to_ns);

/* Writes them, and frees it. Fails if a part's samples are damaged. */
bool delays_finish(Delays *delays, StoreWriter *writer, GError **error);
