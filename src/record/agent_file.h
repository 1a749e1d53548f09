/* Where the agent library is. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Beside the running program, as in a build folder, or in ../lib/dwell, as when installed. */
char *agent_file_find(bool with_hooks, GError **error);
