/* The private folder in which runtimes write for one recording, and the removal of all that they
 * write for it. A child process, the sweeper, does that if Dwell is killed. It also stays on for
 * as long as a process that outlives the recording may make another perf map in /tmp. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "wire/runtimes.h"

typedef struct RuntimeFolder RuntimeFolder;

/* It forks, so call it before there are threads. */
RuntimeFolder *runtime_folder_new(GError **error);
void runtime_folder_free(RuntimeFolder *folder);

const char *runtime_folder_path(const RuntimeFolder *folder);

/* The next note that has come, with its texts terminated and its runtime in range. */
bool runtime_folder_read(RuntimeFolder *folder, WireRuntimeNote *note);

/* Whether a Python has failed to write a name here, and so has put the time in the sign. */
bool runtime_folder_has_loss(const RuntimeFolder *folder);

/* Removes the files of processes that ended some seconds ago. */
void runtime_folder_tidy(RuntimeFolder *folder, int64_t now_ns);
