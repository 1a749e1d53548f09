/* A job that one ordinary recording has taken in whole, with its launcher. */
#pragma once

#include "record/recording.h"

/* After a recording_run with MPI calls: waits for the job, and matches its ranks' calls in place.
 * After a failure the result is as it was. */
bool local_job_finish(Recording *recording, const RecordingOptions *options, GError **error);
