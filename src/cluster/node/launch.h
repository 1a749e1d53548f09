/* How a launcher's ranks come to be recorded, wherever it places them. */
#pragma once

#include "record/recording.h"

/* The environment in which to run `options->command`, a launcher. Each node keeps its result in
 * `folder`, or else in one of its own, and is given `invitation`, which holds secrets. */
char **launch_environment(const RecordingOptions *options, const char *folder,
                          const char *invitation, GError **error);
