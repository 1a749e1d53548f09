/* Imports profiles that are sums by stack, with no timeline: folded stacks and pprof's. */
#pragma once

#include "import/import.h"

/* The largest input, also after gzip. */
#define STACKS_MOST_BYTES (1 << 30)

/* Tells the format from the content, unless an option names it, and puts all rows and the run. */
bool stacks_import(GBytes *content, const ImportOptions *options, StoreWriter *writer,
                   GError **error);
