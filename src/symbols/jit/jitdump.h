/* Jitdump files: what code was loaded, moved and unloaded when, with its lines and inlining. */
#pragma once

#include "symbols/jit/history.h"
#include "unwind/cursor.h"

/* A record's stamp as a time of the history's. */
typedef int64_t JitdumpClock(void *context, uint64_t stamp, bool counts_cycles);

typedef struct JitdumpReader JitdumpReader;

/* Without a clock, stamps are taken as they are. */
JitdumpReader *jitdump_reader_new(JitHistory *history, JitdumpClock *clock, void *context);
void jitdump_reader_free(JitdumpReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JitdumpReader, jitdump_reader_free)

/* Adds the whole records, and returns how many bytes they took: the rest is to be offered again,
 * with what follows it. After damage that hides where the next record starts, it takes all. */
size_t jitdump_read(JitdumpReader *reader, Span bytes);

/* The first thing that was wrong with the file, as in "is no jitdump file"; or NULL. */
const char *jitdump_problem(const JitdumpReader *reader);
