/* The counters of a run: opened for each target, read, and scaled where they took turns. */
#pragma once

#include "record/hardware/counter.h"

#define COUNTER_CHANGED_USER                                                                       \
    "the kernel stops counting in a process that changes its user, as a setuid program does; "     \
    "run Dwell as that user"

typedef struct CounterSet CounterSet;

/* Is told of each event before it starts. Returns false, with errno set, to give its counter up. */
typedef bool CounterOpened(void *context, const Counter *counter, const PerfTarget *target,
                           const OpenEvent *event);

struct CounterSet {
    const EventList *events;
    GPtrArray *counters;   /* Counter, whose id is its place, from 1 */
    Counter *stopwatch;    /* runs whenever a target does */
    CounterOpened *opened; /* or NULL; with it, each event is bound to a CPU */
    void *context;
    int followed_targets;
    int missed_targets; /* for lack of descriptors */
};

/* `events` must outlive it. Descriptions may be changed until trial_settle, which must come before
 * the first target. */
CounterSet *counter_set_new(const EventList *events, const PerfAccess *access);
void counter_set_free(CounterSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CounterSet, counter_set_free)

bool counter_set_counts_anything(const CounterSet *set);

/* A counter that cannot follow the target gets a problem. Returns 0, or the error if none can. */
int counter_set_follow(CounterSet *set, const PerfTarget *target);

void counter_set_restart(CounterSet *set);

/* Appends a StoreCounter for each counter, with its strings in `text`. */
void counter_set_read(const CounterSet *set, GArray *rows, GStringChunk *text);

/* For the rows of a command that ran while the stopwatch did not: their zeros are no counts. */
void counter_set_void_rows(GArray *rows);

/* A warning if some threads are not counted, or NULL. */
char *counter_set_warning(const CounterSet *set);
