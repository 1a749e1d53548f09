/* Reading function names, and finding the names that a user may have meant. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* `name` with each list of template arguments nested deeper than `keep_depth` replaced by `mark`.
 * Operators such as `operator<<`, and the head of Rust's `<T as Trait>::f`, stay. */
char *name_elide_templates(const char *name, unsigned keep_depth, const char *mark);

/* How well `name` answers to what the user typed; a filter takes the best grade that occurs. */
typedef enum {
    NAME_NO_MATCH,
    NAME_MATCHES_GLOB,
    NAME_MATCHES_TAIL, /* without its scopes or template arguments, or both */
    NAME_MATCHES_EXACTLY,
} NameMatch;
NameMatch name_match(const char *name, const char *typed);

/* How far `name` is from being a likely correction of `typed`; G_MAXUINT if it is none. */
unsigned name_distance(const char *name, const char *typed);
