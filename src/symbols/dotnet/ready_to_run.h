/* Code that was compiled ahead of time into a .NET assembly, as all of the framework's is. The
 * runtime leaves it out of its perf map, so it is named from the file's own tables. */
#pragma once

#include <glib.h>

#include "unwind/cursor.h"

typedef struct ReadyToRun ReadyToRun;

/* NULL if the file is no such assembly. `file` must outlive the result. */
ReadyToRun *ready_to_run_open(Span file);
void ready_to_run_free(ReadyToRun *image);

/* The method whose code lies at an offset in the file, as a perf map would name it; or NULL. The
 * first call takes some milliseconds. The caller frees the name. */
char *ready_to_run_name(ReadyToRun *image, uint64_t offset);
