/* Gives the records of a perf.data as they lie in it, decompressed. It holds one at a time. */
#pragma once

#include <stdio.h>

#include "import/perf/header.h"

typedef struct PerfStream PerfStream;

typedef enum {
    PERF_WHOLE,
    PERF_UNFINISHED, /* perf never wrote the size of the data, nor the features */
    PERF_CUT_SHORT,
    PERF_FEATURES_CUT_SHORT,
} PerfEnding;

/* `input` is just past the magic number. Fills in `header` from a file; from a pipe, that is done
 * by the records that the stream gives. `name` is for messages. */
PerfStream *perf_stream_open(FILE *input, const char *name, PerfHeader *header, GError **error);
void perf_stream_free(PerfStream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfStream, perf_stream_free)

/* The record is valid until the next call. Returns false at the end, or with an error. */
bool perf_stream_next(PerfStream *stream, FileRecord *record, GError **error);

/* Whether perf may still be writing it. */
bool perf_stream_is_live(const PerfStream *stream);

/* Once the last record has been read. */
PerfEnding perf_stream_ending(const PerfStream *stream);

/* Sets `error`, and returns false. `what` is as in "a sample is too short". */
bool perf_stream_fail_damaged(const PerfStream *stream, uint64_t offset, const char *what,
                              GError **error);
