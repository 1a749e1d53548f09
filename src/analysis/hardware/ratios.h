/* What one count says beside another. */
#pragma once

#include "analysis/units.h"

typedef struct {
    const char *event;   /* the numerator */
    const char *divisor; /* an event, RATIO_CPU_TIME or RATIO_ELAPSED_TIME */
    double factor;
    const char *name;  /* in JSON and CSV */
    const char *words; /* that follow the figure in a text */
    bool is_share;
} Ratio;

#define RATIO_CPU_TIME "[cpu]"
#define RATIO_ELAPSED_TIME "[elapsed]"

/* Ends with a NULL event. An event's most telling ratio comes first. */
extern const Ratio ratios[];

/* The generic event for which `name` is another spelling, or else `name`. */
const char *ratio_event_name(const char *name);

Figure ratio_figure(const Ratio *ratio, double value);
