/* Makes one ordinary result of those that a job's nodes kept. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define MERGE_ALL_JOBS (-1)

typedef struct {
    const char *output;  /* NULL for PROGRAM.N.dwell. It may be the part, if there is only one. */
    const char *command; /* the launcher's, quoted; NULL to keep the ranks' own */
    int64_t exit_status; /* the launcher's; STORE_UNKNOWN to go by the ranks' */
    int64_t exit_signal;
    char **warnings; /* further ones, or NULL */
    /* Which job to take, from 1, if the parts are of several. With 0 that is an error which lists
     * them, unless there is a `command`, which then ran them all. */
    int job;
    /* These may be NULL. */
    void (*remark)(const char *text); /* hears of each file that is no part of the job */
    unsigned *left_out;               /* how many of the files are not in the result */
} MergeOptions;

/* The paths of the results in a folder. To find none is an error. */
char **merge_list_parts(const char *folder, GError **error);

/* Returns the new result's path. A part that cannot be read is left out, with a warning. A failure
 * changes no file. */
char *merge_results(char *const *parts, const MergeOptions *options, GError **error);
