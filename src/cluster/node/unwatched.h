/* A job with no front end: its launcher runs `dwell run -a mpi` for each rank. */
#pragma once

#include "record/recording.h"

/* Whether this process is one of those. */
bool unwatched_is_meant(const RecordingOptions *options);

/* Where the nodes keep their results. */
char *unwatched_folder(const RecordingOptions *options);

/* Makes the folder. Returns whether this is the one rank that should tell the user of it. */
bool unwatched_prepare(const char *folder);

/* Becomes the program. Returns only if that cannot be run. */
void unwatched_enter(const RecordingOptions *options, const char *folder, GError **error);
