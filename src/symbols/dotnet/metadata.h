/* The tables of a .NET assembly's metadata, as ECMA-335 lays them out. */
#pragma once

#include <glib.h>

#include "unwind/cursor.h"

enum {
    METADATA_TABLES = 64,
    METADATA_MOST_COLUMNS = 9,
};

typedef struct {
    Span rows;
    uint32_t count;
    uint8_t offsets[METADATA_MOST_COLUMNS + 1]; /* of each column; then, repeated, the row's size */
} MetadataTable;

typedef struct {
    Span strings, blobs;
    MetadataTable tables[METADATA_TABLES];
} Metadata;

/* `root` must outlive it. */
bool metadata_read(Span root, Metadata *metadata);

/* The columns that Dwell reads. */
typedef enum {
    METADATA_TYPE_REF_NAME = 0x0101,
    METADATA_TYPE_NAME = 0x0201,
    METADATA_TYPE_NAMESPACE = 0x0202,
    METADATA_TYPE_FIRST_METHOD = 0x0205,
    METADATA_METHOD_NAME = 0x0603,
    METADATA_METHOD_SIGNATURE = 0x0604,
    METADATA_ASSEMBLY_NAME = 0x2007,
    METADATA_NESTED_TYPE = 0x2900,
    METADATA_ENCLOSING_TYPE = 0x2901,
} MetadataColumn;

/* Rows count from 1. One that is not there gives 0, "" or nothing. */
uint32_t metadata_number(const Metadata *metadata, MetadataColumn column, uint32_t row);
const char *metadata_text(const Metadata *metadata, MetadataColumn column, uint32_t row);
Cursor metadata_blob(const Metadata *metadata, MetadataColumn column, uint32_t row);

/* In a sorted column, the last row whose number is at most `value`; 0 if there is none. */
uint32_t metadata_search(const Metadata *metadata, MetadataColumn column, uint32_t value);

/* A number as blobs and signatures hold it. */
uint32_t metadata_compressed(Cursor *cursor);
