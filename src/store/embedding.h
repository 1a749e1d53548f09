/* Which source files are worth keeping in a result. */
#pragma once

#include "store/connection.h"

typedef struct {
    char *const *maps; /* as in SourceOptions */
    GHashTable *roots; /* by path, as store_writer_put_root gives them */
} SourcePlaces;

void embedding_copy_sources(Connection *connection, const SourcePlaces *places);

/* Copies one file of that module's, unless the result has it already. */
void embedding_copy_source(Connection *connection, const SourcePlaces *places, uint32_t file_id,
                           uint32_t module_id);

void embedding_put_source(Connection *connection, int64_t file_id, const char *source,
                          bool newer_than_code);
