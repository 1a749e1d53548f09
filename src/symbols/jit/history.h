/* Which generated code lay where in one process, and from when. Times are CLOCK_MONOTONIC's. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "wire/jitdump.h"

enum {
    JIT_ENTRY_LIMIT = 4000000,
    JIT_NAME_LIMIT = 4096, /* bytes; the rest is cut off */
    JIT_INLINING_LIMIT = 128,
};

/* A function and a place in it, as the runtime spells them. Unknowns are NULL or 0. */
typedef struct {
    const char *name;
    const char *function_file;
    const char *file;
    uint32_t line;
} JitFrame;

/* A function without a name is the code's own, as seen in one more file. */
typedef struct {
    const char *name;
    const char *file;
} JitFunction;

/* Indexes are valid, callers come first, and ranges are in order. */
typedef struct {
    const char *name;
    JitFunction *functions;
    JitdumpStep *steps;
    JitdumpRange *ranges;
    uint32_t range_count;
} JitCode;

/* It holds from its time on, wherever no later entry does. */
typedef struct {
    uint64_t start;
    uint64_t size;
    int64_t time_ns;
    const JitCode *code; /* NULL where code has left */
    uint32_t reading;    /* for an entry whose time is only a bound: which reading gave it */
    uint32_t order;
} JitEntry;

typedef struct {
    const JitEntry *present; /* the last to cover the address by that time; or NULL */
    const JitEntry *next;    /* the first to do so afterwards; or NULL */
} JitFinding;

typedef struct JitHistory JitHistory;

JitHistory *jit_history_new(void);
void jit_history_free(JitHistory *history);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JitHistory, jit_history_free)

/* These live as long as the history. The text is made valid UTF-8; the code takes the arrays. */
const char *jit_history_keep_text(JitHistory *history, const char *text, size_t length);
const JitCode *jit_history_keep_code(JitHistory *history, JitCode code);

/* Ignores an empty entry, and any beyond JIT_ENTRY_LIMIT. Of two at one time, the later holds. */
void jit_history_add(JitHistory *history, JitEntry entry);
uint32_t jit_history_count(const JitHistory *history);
int64_t jit_history_latest_ns(const JitHistory *history);

WireInterpreter *jit_history_interpreter(JitHistory *history);

JitFinding jit_history_find(const JitHistory *history, uint64_t address, int64_t time_ns);

/* The first entry that puts code at the address after that time, or NULL. Runtimes often tell of
 * code only once it is running, so this names what had no name at the time. */
const JitEntry *jit_history_find_upcoming(const JitHistory *history, uint64_t address,
                                          int64_t time_ns);

/* The frames at an offset in the code, outermost first. Returns how many: at least one. */
size_t jit_code_frames(const JitCode *code, uint64_t offset, JitFrame frames[JIT_INLINING_LIMIT]);
