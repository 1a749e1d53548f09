/* The messages of a pprof profile. Texts are given by their index in `texts`, which is checked. */
#pragma once

#include <glib.h>

#include "unwind/cursor.h"

#define PPROF_MOST_TYPES 64

typedef struct {
    uint64_t name, unit;
} PprofType;

typedef struct {
    uint64_t id, start, offset, path, build_id;
} PprofMapping;

typedef struct {
    uint64_t id, name, file, first_line;
} PprofFunction;

typedef struct {
    uint64_t function_id, number;
} PprofLine;

typedef struct {
    uint64_t id, mapping_id, address;
    uint32_t first_line, line_count; /* in `lines`, innermost first */
} PprofLocation;

typedef struct {
    uint64_t key, text, number;
} PprofLabel;

typedef struct {
    GArray *location_ids; /* of uint64_t, innermost first */
    GArray *values;       /* of int64_t, one for each type */
    GArray *labels;
} PprofSample;

typedef struct {
    Span content;
    GPtrArray *texts;
    GArray *types, *mappings, *functions, *locations, *lines; /* ids are not checked */
    PprofType period_type;
    int64_t period, start_unix_ns, duration_ns;
    PprofSample sample;  /* the last that was read */
    const char *problem; /* why the profile cannot be used, or NULL */
    GStringChunk *strings;
} PprofFile;

/* Reads all but the samples. `content` must outlive the file. */
PprofFile *pprof_file_read(Span content);
void pprof_file_free(PprofFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PprofFile, pprof_file_free)

/* Starting from a cursor over `content`. False after the last, or if there is a problem. */
bool pprof_file_next_sample(PprofFile *file, Cursor *cursor);

/* An index out of range is a problem, and gives "". */
const char *pprof_file_text(PprofFile *file, uint64_t index);
