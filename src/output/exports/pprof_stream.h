/* A gzipped pprof profile, written in parts: a reader of protobuf merges messages that follow one
 * another, so the whole never has to be in memory. */
#pragma once

#include <glib.h>
#include <stdio.h>

#include "pprof.pb-c.h"

/* A message with these fields, and no others: PPROF(Line, line, .number = 7). */
#define PPROF(Type, type, ...)                                                                     \
    ((Pprof__##Type){PROTOBUF_C_MESSAGE_INIT(&pprof__##type##__descriptor), __VA_ARGS__})
#define PPROF_PART(...) (&PPROF(Profile, profile, __VA_ARGS__))

typedef struct PprofStream PprofStream;

PprofStream *pprof_stream_new(FILE *out);

/* Writes what is left, and frees the stream. */
void pprof_stream_finish(PprofStream *stream);

void pprof_stream_add(PprofStream *stream, const Pprof__Profile *part);

/* The index of `raw`, escaped, in the profile's texts. 0 for NULL. */
int64_t pprof_stream_text(PprofStream *stream, const char *raw);
