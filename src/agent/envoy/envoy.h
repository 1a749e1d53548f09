/* The envoy switches on, inside a language's runtime, what names its generated code. It is part of
 * every agent, and a small library of its own where no agent is needed.
 *
 * It passes through every process of a recording, so a runtime's file must cost next to nothing
 * until it has recognised its runtime. A whole one can be as short as this:
 *
 *     static const char *answer(const char *name, const void *asker)
 *     {
 *         if (strcmp(name, "LISP_PERF_MAP") != 0 || !envoy_is_in(asker, "liblisp") ||
 *             envoy_users_value(name) || !envoy_folder())
 *             return NULL;
 *         envoy_report(&(EnvoyReport){RUNTIME_LISP, .switched_on = "perf map",
 *                                     .owns_perf_map = true});
 *         return "1";
 *     }
 *
 *     ENVOY_RUNTIME(lisp) = {.answer = answer};
 *
 * A file may also stand in for a function of its runtime, with NEXT_HOOK. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "wire/runtimes.h"

/* Either may be NULL. Neither is called with --no-runtime-support, and errno is kept for them. */
typedef struct {
    /* Before any library's constructor, the C library's too: `environ` is not set yet. */
    void (*start)(char **arguments, char **environment);

    /* For every getenv, in any thread. `asker` is in the code that called it. Returns what that is
     * to get, or NULL for the truth. Of <string.h>, only strcmp, strncmp and strlen are safe before
     * the name has matched. */
    const char *(*answer)(const char *name, const void *asker);
} EnvoyRuntime;

#define ENVOY_RUNTIME(name)                                                                        \
    __attribute__((used, section("envoy_runtimes"),                                                \
                   aligned(sizeof(void *)))) static const EnvoyRuntime runtime_##name

/* Where a runtime may write jit-PID.dump or perf-PID.map, which the recorder reads and removes. The
 * path needs no quoting. NULL if nothing is to be switched on: support is turned off, the recording
 * is over, or `ulimit -f` could kill a process for writing. Takes two system calls. */
const char *envoy_folder(void);

/* The path of a file that is kept with the agent, if it fits and can be read. */
bool envoy_find_file(const char *name, char *path, size_t size);

/* Whether the name of the program or library that holds `code` starts with `prefix`. */
bool envoy_is_in(const void *code, const char *prefix);

/* The process's arguments, and the user's own value of a variable or NULL. */
char **envoy_arguments(void);
const char *envoy_users_value(const char *name);

typedef struct {
    Runtime runtime;
    const char *version;     /* or NULL */
    const char *switched_on; /* a few words for the summary, such as "perf map"; or NULL, and */
    const char *obstacle;    /* then this is the warning: whole sentences, with the way out */
    bool owns_perf_map;      /* /tmp/perf-PID.map is only for Dwell, as are those of its forks */
} EnvoyReport;

/* Tells the recorder what was done in this process, before the runtime writes anything. Only the
 * first report of each runtime counts. */
void envoy_report(const EnvoyReport *report);

/* A warning about a runtime that is switched on. */
void envoy_warn(Runtime runtime, const char *text);

/* For the library that the envoy is part of. */

void envoy_start(char **arguments, char **environment);
bool envoy_is_wanted(void);
char *envoy_answer(const char *name, const void *asker);
