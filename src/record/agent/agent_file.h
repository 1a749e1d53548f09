/* Where the agent library is. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* The names of all of them begin so. */
#define AGENT_FILE_PREFIX "libdwell-"

/* What is preloaded after the agent for WIRE_MPI, from the same folder. */
#define AGENT_FILE_MPI AGENT_FILE_PREFIX "mpi.so"

/* The one that has the hooks for these WireAnalysis bits. It is beside the running program, as in a
 * build folder, or in ../lib/dwell, as when installed. */
char *agent_file_find(uint32_t duties, GError **error);

/* The name of the library that stands in for the one at `path` in a 32-bit program, if it is in the
 * same folder; otherwise NULL. */
char *agent_file_32_bit_twin(const char *path);

#define AGENT_FILE_32_BIT_REMEDY "Install gcc-multilib, and build Dwell again with -Di386=enabled."

/* Another file that is kept with the agent. An error calls it `role`. */
char *agent_file_find_named(const char *name, const char *role, GError **error);
