/* A static program cannot hide the envoy, so it gets it only where that is sure to be of use. */
#pragma once

#include "wire/preload.h"

/* Whether the program at `path` is static, and its arguments are a command that starts a runtime
 * into which the envoy can be loaded, as in `tini -- node app.js`. `*class` is then that command's.
 * Allocates nothing, and may change errno. */
bool launcher_needs_envoy(const WireTicket *ticket, const char *path, char *const *arguments,
                          WireClass *class);
