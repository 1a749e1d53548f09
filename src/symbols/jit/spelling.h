/* From a runtime's name for a piece of its code to a function. To add a runtime, write its
 * JitSpeller in a file of runtimes/, and give it a line in spelling.c and in meson.build. */
#pragma once

#include "symbols/jit/history.h"
#include "symbols/symbols.h"

/* All of a function's tiers and compilations must get the same first five. Unknowns are NULL or 0.
 */
typedef struct {
    const char *module; /* under which it shows: "[node]", or an assembly's name */
    const char *function;
    const char *signature; /* with parameters, where the language has overloads */
    const char *file;      /* where it is defined */
    unsigned line;
    bool ignores_lines; /* the table of lines that came with this code is not to be trusted */
} JitSpelling;

typedef struct {
    /* Patterns for the base name of a file that shows the runtime to be in a process. Ends in NULL.
     */
    const char *const *marks;
    /* Returns whether the name is one of its own. Without `is_present`, the process is not known
     * to have this runtime, and only an unmistakable name is. New strings go into `text`. */
    bool (*spell)(const char *name, bool is_present, GStringChunk *text, JitSpelling *out);
} JitSpeller;

/* A set of runtimes; 0 is the empty one. */
typedef uint32_t JitRuntimes;

/* Those that a process has, if it has mapped this file. */
JitRuntimes jit_runtimes_of_file(const char *path);

/* Appends a SymbolFrame for each frame, and returns the name of their module. A name that no
 * runtime claims stays as it is, under "[jit]". All strings are literals, or the frames' own, or
 * in `text`. */
const char *jit_spell(const JitFrame *frames, size_t count, JitRuntimes present, GStringChunk *text,
                      GArray *out);
