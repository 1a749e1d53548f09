/* One pass over the steps of all parts, which finds the messages and collectives in them. */
#pragma once

#include "cluster/match/collectives.h"
#include "cluster/match/messages.h"

typedef struct {
    /* Gets each step, on the common clock, and returns the call that it is part of. May be NULL. */
    Call *(*step)(const MergePart *part, const StoreMpiStep *step, void *context);
    MessageVisitor *message;
    CollectiveVisitor *collective;
    void *context;
    int64_t unmatched; /* set to the sends and receives whose other half was not found */
} Walk;

bool walk_steps(const MergePart *parts, size_t count, Walk *walk, GError **error);
