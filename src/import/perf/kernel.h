/* Carries the recorded kernel's addresses over to the running one, whose names are at hand, if it
 * is the same build. */
#pragma once

#include "import/perf/header.h"
#include "record/modules.h"

typedef struct RecordedKernel RecordedKernel;

RecordedKernel *recorded_kernel_new(const PerfHeader *header, KernelSymbols *symbols);
void recorded_kernel_free(RecordedKernel *kernel);

/* The kernel's own code, or a module's. For the first, `offset` is the address of the symbol whose
 * name ends the path. */
void recorded_kernel_map(RecordedKernel *kernel, const MappedFile *file, uint64_t size,
                         uint64_t offset);

/* The first call decides, and so comes after the mappings. */
bool recorded_kernel_has_names(RecordedKernel *kernel);

/* Why it had none, with the way out; NULL if it had, or if nobody asked. */
const char *recorded_kernel_problem(const RecordedKernel *kernel);

CodeLocation recorded_kernel_locate(const RecordedKernel *kernel, uint64_t address);
