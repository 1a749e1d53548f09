/* Sees to it that a launcher hands the job's two variables on to its ranks. */
#pragma once

#include "wire/job.h"

/* Runs in the launcher, before any of its own code. Where its options would hold the variables
 * back, it executes the launcher anew with their names added; their values stay out of sight. */
void forwarding_ensure(JobHelper launcher, const char *path, char **arguments);
