/* What agent and recorder agree on about VTune's annotations, the ITT API. */
#pragma once

#include <stdbool.h>
#include <string.h>

/* Each module that is linked with ittnotify asks getenv for this, and loads the library named. */
#define ITT_VARIABLE "INTEL_LIBITTNOTIFY64"

/* Such a module's state begins with this. */
#define ITT_SIGNATURE "\xed\xab\xab\xec\x0d\xee\xda\x30"

/* Beside the agent. */
#define ITT_COLLECTOR_FILE "libdwell-itt.so"

/* These runtimes annotate their own insides, which costs time and is not what the user wrote. */
static inline bool itt_is_runtime(const char *path)
{
    static const char *const prefixes[] = {"libomp.", "libomp-", "libomptarget", "libiomp",
                                           "libgomp", "libtbb",  "libmkl_",      "libmpi."};
    const char *slash = strrchr(path, '/');
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (strncmp(slash ? slash + 1 : path, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}
