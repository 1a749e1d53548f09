/* Makes a sample's frames of whatever it has: a copy of its stack, the kernel's chain of frame
 * pointers, the processor's record of calls, or only its own address. */
#pragma once

#include "import/perf/fields.h"
#include "import/perf/kernel.h"
#include "record/address_space.h"
#include "record/profile.h"

typedef struct PerfFrames PerfFrames;

PerfFrames *perf_frames_new(const Modules *modules, RecordedKernel *kernel);
void perf_frames_free(PerfFrames *frames);

/* Sets the sample's frames, which are the caller's to change, and valid until the next call.
 * Returns true if a chain of frame pointers has passed over a caller. */
bool perf_frames_read(PerfFrames *frames, AddressSpace *space, uint16_t misc,
                      const PerfFields *fields, Sample *sample);

/* "dwarf", "lbr", "fp" or "none". */
const char *perf_call_graph(const struct perf_event_attr *attr);
