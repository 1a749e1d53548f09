/* A job that one ordinary recording has taken in whole, with its launcher. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Matches the ranks' calls, in place. After a failure the result is as it was. */
bool local_job_merge(const char *path, const char *command, GError **error);
