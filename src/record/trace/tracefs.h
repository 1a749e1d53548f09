/* What the running kernel calls its tracepoints, and where it puts their fields. Only reads. */
#pragma once

#include <stdint.h>

/* The root of tracefs, or -1 with errno set. Where it is not mounted, the descriptor holds a mount
 * that is attached to no folder, and that goes when it is closed. */
int tracefs_open(void);

/* `event` is as in "sched/sched_switch". These return -1 if there is no such thing. */
int64_t tracefs_event_id(int tracefs, const char *event);
int64_t tracefs_field_offset(int tracefs, const char *event, const char *field);
