/* V8's tables of lines. They do not say what was inlined, but each entry has a line and a column.
 * A function's baseline code, into which nothing is inlined, has an entry for every place in its
 * source. So the places in optimised code show which functions it was made of. Files are no help:
 * Node.js 20 gives the outermost function's for every entry. */
#pragma once

#include "symbols/jit/jitdump.h"

typedef struct V8Places V8Places;

V8Places *v8_places_new(JitHistory *history);
void v8_places_free(V8Places *places);

/* Fills the functions and steps of `code`, which has its name, from the entries that follow
 * `lines`. Its ranges get their start in place of their end. Returns whether all could be read. */
bool v8_lines_read(V8Places *places, Cursor cursor, JitdumpLines lines, JitCode *code);
