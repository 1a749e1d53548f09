/* Tables that a result gets only when their first row comes, for the files that make up the writer.
 */
#pragma once

#include "store/connection.h"
#include "store/writer.h"

typedef enum {
    OPTIONAL_CALLS, /* calls.sql */
    OPTIONAL_HEAP,  /* heap.sql */
    OPTIONAL_KINDS,
} OptionalTables;

/* The writer's connection, on which these tables now exist. */
Connection *store_writer_tables(StoreWriter *writer, OptionalTables tables);
