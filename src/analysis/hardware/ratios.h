/* What one count says beside another. */
#pragma once

#include "analysis/hardware/event.h"

#define RATIO_MPKI "MPKI" /* the words for misses per thousand instructions */

typedef enum {
    RATIO_CPUS,
    RATIO_GHZ,
    RATIO_IPC,
    RATIO_CPI,
    RATIO_MISS_RATE,
    RATIO_SHARE,
    RATIO_PER_THOUSAND,
    RATIO_PER_SECOND,
    RATIO_KINDS,
} RatioKind;

typedef struct {
    double values[RATIO_KINDS];     /* NAN where the event has no such ratio */
    const char *words[RATIO_KINDS]; /* that follow the figure: "per cycle" */
} Ratios;

/* Of the whole run. `event` is one of `events`. */
Ratios ratios_of(const Counts *counts, const GArray *events, const Event *event);

Figure ratio_figure(RatioKind kind, double value);

/* Its counts are nanoseconds. */
bool event_counts_time(const Event *event);
