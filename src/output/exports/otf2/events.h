/* The events of one location. */
#pragma once

#include "output/exports/otf2/definitions.h"
#include "output/exports/otf2/pairing.h"

typedef struct {
    const Result *result;
    const Places *places;
    const Pairing *pairing;
    Definitions *definitions;
} EventSource;

/* `steps` are all the SpooledSteps of a thread, and at least one. */
void events_write(const EventSource *source, const GArray *steps, OTF2_EvtWriter *out);
