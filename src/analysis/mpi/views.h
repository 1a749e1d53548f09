/* The views of this analysis, for view.c. */
#pragma once

#define EACH_MPI_VIEW(DO)
