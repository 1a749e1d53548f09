#include "analysis/measure.h"

#include <glib.h>

static const MeasureFacts facts[MEASURES] = {
    [MEASURE_CPU] = {"cpu", "CPU time", "time", "samples", UNIT_TIME},
    [MEASURE_WAIT] = {"wait", "waiting time", "time", "waits", UNIT_TIME},
    [MEASURE_IDLE] = {"idle", "idle time", "time", "waits", UNIT_TIME},
    [MEASURE_WALL] = {"wall", "wall time", "time", "events", UNIT_TIME},
    [MEASURE_ALLOCATIONS] = {"allocations", "allocations", "count", NULL, UNIT_COUNT},
    [MEASURE_ALLOCATED] = {"allocated", "allocated memory", "size", NULL, UNIT_BYTES},
    [MEASURE_PEAK] = {"peak", "memory at the peak", "size", NULL, UNIT_BYTES},
    [MEASURE_LEAKED] = {"leaked", "leaked memory", "size", NULL, UNIT_BYTES},
    [MEASURE_SHORT_LIVED] = {"short-lived", "short-lived allocations", "count", NULL, UNIT_COUNT},
};

const MeasureFacts *measure_facts(Measure measure)
{
    return &facts[measure];
}

Measure measure_find(const char *name)
{
    Measure measure = 0;
    while (measure < MEASURES && !g_str_equal(facts[measure].name, name))
        measure++;
    return measure;
}
