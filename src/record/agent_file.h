/* Where the agent library is. */
#pragma once

#include <glib.h>

/* Beside the running program, as in a build folder, or in ../lib/dwell, as when installed. */
char *agent_file_find(GError **error);
