/* Which source files are worth keeping in a result. */
#pragma once

#include "store/connection.h"

typedef struct {
    char *const *maps; /* as in SourceOptions */
    bool has_waits;
    bool has_heap;
    bool has_counters;
} EmbeddingPlan;

void embedding_copy_sources(Connection *connection, const EmbeddingPlan *plan);
