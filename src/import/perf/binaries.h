/* Finds the files that a recording mapped: the very builds, or none. */
#pragma once

#include "import/perf/header.h"
#include "import/perf/origin.h"
#include "record/modules.h"

typedef struct Binaries Binaries;

Binaries *binaries_new(Modules *modules, const PerfHeader *header, const Origin *origin);
void binaries_free(Binaries *binaries);

/* Never NULL. A module that was not found has no image, and a problem. `generation` is the
 * inode's, or 0. */
const Module *binaries_find(Binaries *binaries, const MappedFile *file, uint64_t generation);

/* The name of a file that was taken from under the root with nothing to check it by, or NULL. */
const char *binaries_unchecked(const Binaries *binaries);
