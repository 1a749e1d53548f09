/* Where the agent library is. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define AGENT_PLAIN "libdwell-agent.so"
#define AGENT_WITH_HOOKS "libdwell-hooks.so"

/* Beside the running program, as in a build folder, or in ../lib/dwell, as when installed. */
char *agent_file_find(bool with_hooks, GError **error);
