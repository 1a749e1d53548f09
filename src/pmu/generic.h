/* The events that the kernel names alike on every processor, spelt as perf spells them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *name;
    const char *alias; /* or NULL */
    uint32_t type;
    uint64_t config;
    int64_t brisk_rate; /* in a second of a program that causes many; 0 if nobody can say */
} GenericEvent;

/* Ends with a NULL name. */
const GenericEvent *generic_events(void);

/* By name or alias, in any case; NULL if there is none. */
const GenericEvent *generic_event_named(const char *name);
