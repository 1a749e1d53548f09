/* The languages that have a runtime of their own: which frames are that runtime's, and what each
 * analysis cannot see through it. docs/languages.md has the same as a table. */
#pragma once

#include "store/reader.h"

typedef enum {
    AUTHOR_NATIVE,  /* compiled code that is no part of such a runtime */
    AUTHOR_RUNTIME, /* the virtual machine, its stubs, and the language's standard library */
    AUTHOR_MANAGED, /* the user's code in that language */
} Author;

Author frame_author(const Result *result, uint32_t frame);

/* Appends a warning for each language that ran and that limits `analysis`, unless `warnings` has
 * it already. That is a name that -a takes, or "lines". Returns whether there is any. */
bool languages_warn(const Result *result, const char *analysis, GPtrArray *warnings);

/* The same for each analysis that was recorded. */
void languages_warn_of_all(const Result *result, GPtrArray *warnings);
