/* Who wrote the variables of --watch. Each is an event, named "writes:VARIABLE". */
#pragma once

#include "analysis/hardware/event.h"

/* The Events of all variables or, if the measure is one of them, of that one. */
GArray *writes_events(const Selection *selection);

const char *writes_variable(const Event *event);

typedef struct {
    ResultFrame place;
    ResultFrame caller; /* the nearest outside a library, if the place is in one; else zero */
    int64_t writes;
    uint32_t threads;
} Writer;

/* Of the Writers that the filters keep, most writes first. NULL if the result is damaged. */
GArray *writes_writers(const Selection *selection, const Event *event, GError **error);

/* What was not watched, and what is estimated. */
void writes_warn(const Selection *selection, GPtrArray *warnings);

/* Of one event. */
void writes_warn_of_losses(const Event *event, GPtrArray *warnings);
