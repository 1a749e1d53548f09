/* MPI calls on a track of each thread, with an arrow for each message; and waits for late ranks. */
#pragma once

#include "analysis/selection.h"
#include "output/exports/trace_events.h"

/* Fails if the result is damaged. */
bool trace_mpi_write(Trace *trace, const Selection *selection, GError **error);
