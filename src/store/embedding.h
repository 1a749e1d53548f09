/* Which source files are worth keeping in a result. */
#pragma once

#include "store/connection.h"

/* `maps` are as in SourceOptions. */
void embedding_copy_sources(Connection *connection, char *const *maps);

/* Copies one file of that module's, unless the result has it already. */
void embedding_copy_source(Connection *connection, char *const *maps, uint32_t file_id,
                           uint32_t module_id);

void embedding_put_source(Connection *connection, int64_t file_id, const char *source,
                          bool newer_than_code);
