/* What a library of wrappers exports to the switchboard. */
#pragma once

#include <stdbool.h>

/* There is one for each name that it wraps, as dwell_MPI_Send and dwell_PMPI_Send. */
typedef struct {
    void *wrapper;
    void *next; /* set by the switchboard: what the name means without Dwell */
} Wrap;

typedef void *Lookup(const char *name);

/* Comes first. Fails if the MPI lacks something that the wrappers need. */
__attribute__((visibility("default"))) bool dwell_wrappers_open(Lookup *function, Lookup *variable);
