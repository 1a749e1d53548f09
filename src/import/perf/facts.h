/* What the result says of an imported recording: where it came from, and what it lacks. */
#pragma once

#include "import/perf/replay.h"
#include "import/perf/stream.h"

/* Sets the profile's run, and adds its warnings, once all is replayed. `text` keeps the run's. */
void perf_facts_describe(const Replay *replay, const PerfHeader *header, PerfEnding ending,
                         GStringChunk *text);
