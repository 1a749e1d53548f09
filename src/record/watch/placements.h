/* The watchpoints that are open, in all processes. */
#pragma once

#include "record/watch/watchpoint.h"
#include "record/watch/write_ledger.h"

typedef struct Placements Placements;

/* Samples with stacks go to `spare`. */
Placements *placements_new(KernelSource *kernel, PerfRings *spare);
void placements_free(Placements *placements);

typedef struct {
    WatchRange range;
    Probe *probe;
    int64_t *total; /* gains the kernel's own count, when the event is closed; NULL for a tally */
} Placement;

/* Sets each Placement in all threads of a process, and all that they start. Returns 0, or the error
 * for which none was set. That is EAGAIN if threads kept being born meanwhile. */
int placements_add(Placements *placements, pid_t pid, const GArray *wanted);

/* Closes those whose threads have all ended or, with `all`, every one. */
void placements_retire(Placements *placements, bool all);
