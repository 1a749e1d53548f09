/* The answer of `dwell clocks`: every clock's figures, and which one to use. */
#pragma once

#include "analysis/table.h"
#include "clocks/skew.h"
#include "timing/clocks.h"

typedef struct {
    ClockFigures figures[CLOCK_COUNT];
    bool invariant, synchronized; /* the cycle counter, by the processor's and the kernel's word */
    CounterSkew skew;
} ClockSurvey;

ClockSurvey clock_survey_take(void);

Table *clock_survey_table(const ClockSurvey *survey);
