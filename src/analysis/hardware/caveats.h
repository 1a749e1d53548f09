/* What to know about figures that are weighed by an event. Each appends strings. */
#pragma once

#include "analysis/selection.h"

/* Fewer samples than this give a count that may be off by more than a third. */
#define EVENT_ENOUGH_SAMPLES 30

/* The selection's measure is an event. */
void event_warn(const Selection *selection, GPtrArray *warnings);
void event_note_figures(const Selection *selection, GPtrArray *notes);
