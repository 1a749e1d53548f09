/* Carries the agent into every program that this one starts, whatever environment it is given. */
#pragma once

#include "wire/environment.h"

/* Whether to add the agent, and which, to `environment` for the program at `path`, as execveat
 * finds it. If something stands in the way, tells the recorder what. */
bool exec_should_follow(int folder, const char *path, char *const *environment, WireClass *class);
