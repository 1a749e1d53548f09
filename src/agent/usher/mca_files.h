/* Open MPI's files of parameters. */
#pragma once

/* Puts the parameter `name` in the environment, if the files give it and the environment does not,
 * as the launcher at `path` is about to do itself. */
void mca_files_export(const char *path, const char *name);
