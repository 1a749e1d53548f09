/* The jitdump format, as Linux's tools/perf/Documentation/jitdump-specification.txt gives it, and
 * the records that Dwell's own writers add. Other readers skip those. Nothing is aligned.
 * Times are CLOCK_MONOTONIC's, unless a flag says otherwise. */
#pragma once

#include <stdint.h>

#include "wire/interpreter.h"

#define JITDUMP_MAGIC 0x4A695444
#define JITDUMP_VERSION 1
#define JITDUMP_COUNTS_CYCLES 1 /* a flag: its clock is the processor's counter */
#define JITDUMP_NONE UINT32_MAX /* in place of an index */

typedef enum {
    JITDUMP_LOAD,
    JITDUMP_MOVE,
    JITDUMP_LINES,
    JITDUMP_CLOSE,
    JITDUMP_INLINING = 0x44570001,
    JITDUMP_UNLOAD,
    JITDUMP_INTERPRETER,
} JitdumpType;

typedef struct {
    uint32_t magic;
    uint32_t version;
    uint32_t size; /* of this header */
    uint32_t machine;
    uint32_t reserved;
    uint32_t pid;
    uint64_t time;
    uint64_t flags;
} JitdumpHeader;

typedef struct {
    uint32_t type;
    uint32_t size; /* with all that follows */
    uint64_t time;
} JitdumpRecord;

/* Then the name, with its terminator; then the code, which Dwell does not need. */
typedef struct {
    JitdumpRecord record;
    uint32_t pid;
    uint32_t tid;
    uint64_t mapped_address;
    uint64_t address;
    uint64_t size;
    uint64_t index;
} JitdumpLoad;

typedef struct {
    JitdumpRecord record;
    uint32_t pid;
    uint32_t tid;
    uint64_t mapped_address;
    uint64_t old_address;
    uint64_t new_address;
    uint64_t size;
    uint64_t index;
} JitdumpMove;

/* Comes before the load of that address. Then `count` JitdumpLines. */
typedef struct {
    JitdumpRecord record;
    uint64_t address;
    uint64_t count;
} JitdumpLines;

/* Then the file's name, with its terminator. */
typedef struct {
    uint64_t address;
    uint32_t line;
    uint32_t column;
} JitdumpLine;

/* Comes before the load of that address, in place of JitdumpLines. Then the JitdumpSteps, the
 * JitdumpRanges, and for each function its name and its file, each with its terminator. A file may
 * be empty. The first function is the code's own, which also holds what no range covers. */
typedef struct {
    JitdumpRecord record;
    uint64_t address;
    uint32_t step_count;
    uint32_t range_count;
    uint32_t function_count;
    uint32_t reserved;
} JitdumpInlining;

/* A line of a function, and the step into which that was inlined: an earlier one, or none. */
typedef struct {
    uint32_t function;
    uint32_t line; /* 0 if unknown */
    uint32_t caller;
} JitdumpStep;

/* The innermost step, or none, from where the last range ended up to the offset `end`. */
typedef struct {
    uint32_t end;
    uint32_t step;
} JitdumpRange;

/* The code that was loaded at that address is gone. */
typedef struct {
    JitdumpRecord record;
    uint64_t address;
} JitdumpUnload;

typedef struct {
    JitdumpRecord record;
    WireInterpreter interpreter;
} JitdumpInterpreter;

_Static_assert(sizeof(JitdumpHeader) == 40 && sizeof(JitdumpLoad) == 56 &&
                   sizeof(JitdumpMove) == 64 && sizeof(JitdumpInlining) == 40,
               "records have no padding");
