/* An event is all the counters of one name: one, or one for each kind of core. */
#pragma once

#include "analysis/selection.h"

/* What a run counted, whether it is in a result or has just ended. */
typedef struct {
    const StoreCounter *counters;
    size_t counter_count;
    int64_t elapsed_ns;
    int64_t cpu_ns;              /* STORE_UNKNOWN if it is not known */
    const char *pipeline_models; /* as in StoreRun */
    const Result *result;        /* that has their samples, or NULL */
    bool includes_idle;          /* they are of the whole machine */
} Counts;

bool counter_is_of_hardware(const StoreCounter *counter);

/* It points into the result. */
Counts counts_of_result(const Result *result);

typedef struct {
    const char *name;    /* NULL if there is no such counter */
    const char *problem; /* the first that any of them has */
    int64_t count;       /* STORE_UNKNOWN if none of them counted */
    Weight sampled;      /* in the whole run */
    int64_t lost_samples;
    int64_t enabled_ns;
    double counted_share; /* of the time in which it could have been counted; NAN if unknown */
    bool is_estimate;     /* it took turns with other events, and was scaled up */
    bool is_sampled;
    bool is_precise;
    bool sees_kernel;
    bool is_of_hardware;
    bool is_of_writes;   /* to a watched variable */
    bool includes_idle;  /* its count, but not its samples */
    bool is_of_pipeline; /* it is there for a top-down formula, and says little by itself */
} Event;

Event result_event(const Result *result, const char *name);

/* Of Events, in the order of their first counters. */
GArray *counts_events(const Counts *counts);

static inline const Event *event_at(const GArray *events, unsigned index)
{
    return &g_array_index(events, Event, index);
}

/* Whether any of them was counted, or is being sampled. */
bool events_have_any(const GArray *events);

/* Those that were sampled, and are worth showing by themselves. */
GArray *result_sampled_events(const Result *result);

/* Whether `name` is the generic event's, with or without modifiers as in "cycles:u". */
bool event_is_kind(const char *name, const char *generic);

/* The generic event that covers the same code as `peer`: "instructions:u" for "cycles:up".
 * NULL if there is none. */
const Event *events_find_peer(const GArray *events, const char *generic, const char *peer);

/* By counter id, whether it is the event's; the caller frees the array. Fails, with the reason and
 * the way out, unless the event was sampled. */
bool *event_counters(const Result *result, const char *name, GError **error);

/* The name with only letters, digits and underscores, for a format that takes no others. It is
 * made to differ from the strings in the set `taken`, which it joins and which must free it. */
const char *event_identifier(const char *name, GHashTable *taken);
