/* Where output goes: stdout, or a file that the user named. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct {
    FILE *out;
    const char *name; /* for messages */
} Target;

/* Stdout, if `path` is NULL or "-". Refuses to write over a result, be it one of `results`,
 * which are being read and end with NULL, or another.
 * What a file held stays until the first byte is written. */
Target *target_open(const char *path, const char *const *results, GError **error);

/* Fails if any write has. */
bool target_finish(Target *target, GError **error);

void target_free(Target *target);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Target, target_free)

/* Flushes `out`, and fails if any write to it has. A reader that went away is no failure. */
bool output_finish(FILE *out, const char *name, GError **error);

/* On stderr, for formats that have no place for warnings. */
void output_warn_aside(const GPtrArray *warnings);
