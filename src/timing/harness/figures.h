/* From a benchmark's runs to its figures. Nothing here reads a clock. */
#pragma once

#include <dwell.h>

#include "timing/harness/stopwatch.h"

/* In the order of their turns, and of DWELL_TURN_*. */
enum {
    FIRST,
    SECOND,
    EMPTY_LOOP,
    SUBJECTS
};

typedef struct {
    Lap blank; /* a turn of no calls: the harness's own cost */
    Lap timed;
} Run;

/* Each subject has one run in every round, and all its runs have the same number of calls. */
typedef struct {
    Run *runs[SUBJECTS]; /* NULL for one that takes no part */
    uint64_t calls[SUBJECTS];
    size_t rounds;
    double tick_ns;
    double *scratch; /* room for a value from each round */
} Series;

typedef struct {
    dwell_timing timings[2];
    dwell_ratio ratio;
    double least_ns; /* code that takes no longer cannot be told from none */
} Figures;

/* Those of no runs at all. */
Figures figures_unknown(void);

Figures figures_of(const Series *series, const dwell_bench_options *settings);
