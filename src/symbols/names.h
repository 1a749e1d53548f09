/* From the names that compilers and linkers write to those that programmers do. */
#pragma once

#include "symbols/symbols.h"

/* A symbol without its version and clone suffixes: `parse` for `parse.isra.0.cold`. */
char *name_without_suffixes(const char *symbol);

/* Sets `function` and `signature`, kept in `strings`, if `symbol` is a mangled name of C++, Rust,
 * D or a Fortran module. It must have no suffixes. */
bool name_demangle(const char *symbol, GStringChunk *strings, SymbolFrame *frame);

/* For a name that is known to be Fortran's: `relax` for `relax_`, also in an OpenMP region's. */
char *name_tidy_fortran(const char *name);

/* Drops ABI tags and the parameters of enclosing functions, and shortens lambdas. */
char *name_tidy_cxx(const char *name);
