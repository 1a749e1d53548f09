/* Telling samples inside the MPI library, which mostly spin, from the program's own. */
#pragma once

#include "analysis/selection.h"

/* By stack: the one at which it entered the MPI library, or 0. The caller frees the array. */
uint32_t *mpi_entries(const Result *result);

/* The name of the MPI function that begins at such a stack, as C has it. The caller frees it. */
char *mpi_entry_name(const Result *result, uint32_t entry_id);

/* The selection without its time inside MPI, nor that which was not sampled, since MPI's yielding
 * and polling in the kernel is most of that. NULL for a result without ranks. */
Selection *mpi_time_remove(const Selection *selection);
