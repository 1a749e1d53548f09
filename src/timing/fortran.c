/* What only include/dwell.f90 calls. */
#include "dwell.h"

/* Flang 19 expects a struct in memory even where C returns it in registers. */
DWELL_API void dwell_fortran_bench_next(dwell_bench *bench, dwell_turn *turn);

void dwell_fortran_bench_next(dwell_bench *bench, dwell_turn *turn)
{
    *turn = dwell_bench_next(bench);
}
