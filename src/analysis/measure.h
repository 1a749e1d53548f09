/* What can weigh a stack. A measure knows its unit, and figures and columns follow from that. */
#pragma once

#include "analysis/units.h"

typedef enum {
    MEASURE_CPU,
    MEASURE_WAIT, /* all waits but the idle ones */
    MEASURE_IDLE,
    MEASURE_WALL,        /* CPU time and all waits, with spinning counted once, as a wait */
    MEASURE_ALLOCATIONS, /* this and the next four are the heap's */
    MEASURE_ALLOCATED,
    MEASURE_PEAK,
    MEASURE_LEAKED,
    MEASURE_SHORT_LIVED,
    MEASURES,
    /* Each event, such as "cycles", is a measure too, with a number from here on. */
    MEASURE_FIRST_EVENT,
} Measure;

typedef struct {
    const char *name;    /* as --measure takes it */
    const char *noun;    /* "CPU time", "leaked memory" */
    const char *amount;  /* one word for how much of it there is: "time", "size" or "count" */
    const char *counted; /* what a Weight's `samples` counts; NULL if nothing */
    Unit unit;
} MeasureFacts;

const MeasureFacts *measure_facts(Measure measure);

static inline bool measure_is_heap(Measure measure)
{
    return measure >= MEASURE_ALLOCATIONS && measure < MEASURES;
}

static inline bool measure_is_event(Measure measure)
{
    return measure >= MEASURE_FIRST_EVENT;
}

static inline bool measure_is_time(Measure measure)
{
    return measure <= MEASURE_WALL;
}

static inline const char *measure_name(Measure measure)
{
    return measure_facts(measure)->name;
}

/* An amount of the measure, in its unit. */
static inline Figure measure_figure(Measure measure, int64_t amount)
{
    return measure_is_event(measure) ? units_compact(amount)
                                     : units_figure(measure_facts(measure)->unit, amount);
}

/* That of the counters with this name. Whether a result has any is for a selection to find out. */
Measure measure_of_event(const char *name);

/* A name that is not one of the fixed measures' is taken for an event's. */
Measure measure_find(const char *name);
