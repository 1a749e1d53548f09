/* Measuring one clock. */
#pragma once

#include "dwell.h"

/* dwell_clock_ticks, or a test's stand-in. */
typedef uint64_t ClockReader(dwell_clock which);

/* NAN is unknown. */
typedef struct {
    double tick_ns;
    double resolution_ns; /* unknown if the clock stood still */
    double cost_ns;
    double early_ns;                    /* by how much a reading overtakes earlier instructions */
    double drift_ppm, drift_margin_ppm; /* against CLOCK_MONOTONIC_RAW; positive is fast */
} ClockFigures;

/* Keeps a CPU busy for some tens of milliseconds. No other thread of the process may run. */
ClockFigures clock_figures_measure(ClockReader *read, dwell_clock which);

/* Whether the drift is surely over 1%. */
bool clock_figures_run_wrong(const ClockFigures *figures);

/* The shortest interval that the clock times to 1%, or NAN if there is none. */
double clock_figures_shortest_ns(const ClockFigures *figures);
