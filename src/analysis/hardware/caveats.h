/* What to know about figures that rest on events. Each appends strings. */
#pragma once

#include "analysis/hardware/event.h"

/* Fewer samples than this give a count that may be off by more than a quarter. */
#define EVENT_ENOUGH_SAMPLES 50

/* Whether the result has counters. If not, says how to get them. */
bool events_require(const Result *result, GPtrArray *warnings);

/* What was not counted, or not all of the time. Events of which the same holds share a sentence. */
void events_warn_of_counts(const GArray *events, GPtrArray *warnings);

/* What their samples leave out. */
void events_warn_of_samples(const GArray *events, GPtrArray *warnings);

/* The selection's measure is an event. */
void event_warn(const Selection *selection, GPtrArray *warnings);
void event_note_figures(const Selection *selection, GPtrArray *notes);

/* The share of its count that its samples stand for; NAN if that is unknown. */
double event_coverage(const Event *event);

/* Appends to a list with commas. */
void names_add(GString *list, const char *name);
