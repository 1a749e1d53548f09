/* The switchboard exports the names of every MPI, so it would seem to give a library functions that
 * it lacks. Programs that are built for several versions, as mpi4py is, test for those and have
 * other ways to do without them. */
#pragma once

/* Once the lines are connected. The loader no longer finds a name that is idle or absent, and weak
 * references to one that is absent become null, as they are without Dwell. */
void withdraw_idle_names(void);
