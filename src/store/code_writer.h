/* The writer's part for code.sql. */
#pragma once

#include "store/writer.h"

/* As a CodeOrigin, but by name. */
typedef struct {
    uint32_t parent;
    StoreFrame frame;
} StoreOrigin;

/* A routine with its instructions, or with the reason why it has none. */
typedef struct {
    StoreRoutine routine; /* but for its function_id */
    StoreFrame function;
    const char *omission;
    bool deserves_source;
    GArray *instructions; /* of StoreInstruction; NULL if it was left out */
    GArray *origins;      /* of StoreOrigin; element 0 is blank */
    GStringChunk *text;
} StoreListing;

StoreListing *store_listing_new(void);
void store_listing_free(StoreListing *listing);

/* Its module must have a row by the next commit. */
void store_writer_add_listing(StoreWriter *writer, const StoreListing *listing);
