/* One reading of a result, with the figures of the whole run that the header shows. */
#pragma once

#include "analysis/quality.h"

#define SNAPSHOT_SLICES 48

typedef struct {
    Result *result;
    bool is_growing; /* as far as the result knows, it is still being recorded */
    int64_t elapsed_ns;
    Weight whole;
    Quality quality;
    /* CPUs in use: over the whole run or, while it grows, lately. NAN before its start. */
    double cores[SNAPSHOT_SLICES];
} Snapshot;

Snapshot *snapshot_read(const char *path, GError **error);
void snapshot_free(Snapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Snapshot, snapshot_free)
