/* The sizes of datatypes. */
#pragma once

#include "agent/mpi/wrappers/real.h"

/* `type` must be valid, unless `count` is 0. */
int64_t type_bytes(int64_t count, MPI_Datatype type);

/* Before it is freed, after which its handle may mean another. */
void type_forget(const MPI_Datatype *type);
