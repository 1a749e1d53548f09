/* Makes one ordinary result of those that a job's nodes kept. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *output;  /* NULL for PROGRAM.N.dwell. It may be one of the parts. */
    const char *command; /* the launcher's, quoted; NULL to keep the ranks' own */
    int64_t exit_status; /* the launcher's; STORE_UNKNOWN to go by the ranks' */
    int64_t exit_signal;
    char **warnings; /* further ones, or NULL */
} MergeOptions;

/* The paths of the results in a folder. To find none is an error. */
char **merge_list_parts(const char *folder, GError **error);

/* Returns the new result's path. A part that cannot be read is left out, with a warning. */
char *merge_results(char *const *parts, const MergeOptions *options, GError **error);
