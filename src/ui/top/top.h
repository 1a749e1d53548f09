/* The terminal screen, on a saved result or on a recording as it is made. docs/top.md has the rules
 * for the program's terminal, signals and the result. Both take over the process's signals. */
#pragma once

#include "record/recording.h"
#include "store/source_options.h"

bool top_browse(const char *path, SourceOptions sources, GError **error);

/* Returns the status to exit with, which is the program's unless `error` is set. Unless `quiet`,
 * ends with the summary on stderr. */
int top_watch(const RecordingOptions *options, SourceOptions sources, bool quiet, GError **error);
