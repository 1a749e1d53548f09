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

/* An event's measure is made from the quark of its name. Like that, its facts last for ever. */
G_LOCK_DEFINE_STATIC(events);
static GData *events;

const MeasureFacts *measure_facts(Measure measure)
{
    if (!measure_is_event(measure))
        return &facts[measure];
    return g_datalist_id_get_data(&events, measure - MEASURE_FIRST_EVENT);
}

Measure measure_of_event(const char *name)
{
    GQuark quark = g_quark_from_string(name);
    name = g_quark_to_string(quark);
    MeasureFacts event = {name, name, "count", "samples", UNIT_COUNT};
    G_LOCK(events);
    if (!g_datalist_id_get_data(&events, quark))
        g_datalist_id_set_data(&events, quark, g_memdup2(&event, sizeof event));
    G_UNLOCK(events);
    return MEASURE_FIRST_EVENT + quark;
}

Measure measure_find(const char *name)
{
    Measure measure = 0;
    while (measure < MEASURES && !g_str_equal(facts[measure].name, name))
        measure++;
    return measure < MEASURES ? measure : measure_of_event(name);
}
