/* The arguments that every command on a result takes: [FILE] and the filters. */
#pragma once

#include "analysis/filter.h"
#include "cli/syntax.h"

typedef struct {
    char *path;
    Filter filter;
    char *from, *to, *measure, *encoding; /* as typed */
    gboolean keeps_interpreter, drops_inlined;
} Subject;

/* Adds the filters to `syntax`, and parses the arguments as cli_parse does. `subject` starts out
 * zeroed. Without a FILE, its path stays NULL until subject_find_result. */
bool subject_parse(Subject *subject, Syntax *syntax, int argc, char **argv, int *status);

/* Falls back on the newest result in the folder, and says so. Prints why if there is none. */
bool subject_find_result(Subject *subject);

/* Prints the error, and returns the status: only the result can show a measure to be misspelt. */
int subject_fail(const char *command, const GError *error);

void subject_clear(Subject *subject);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Subject, subject_clear)
