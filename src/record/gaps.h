/* Stretches of time that are cut out of a recording, as when a debugger has stopped the program. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

GArray *gaps_new(void);

/* Gaps come in order of time; what overlaps an earlier one counts once. One that ends at INT64_MAX
 * is open, until gaps_close. */
void gaps_add(GArray *gaps, int64_t start_ns, int64_t end_ns);
void gaps_close(GArray *gaps, int64_t end_ns);

/* A time on the clock that stands still in gaps, and the latest real time that gives it. */
int64_t gaps_remove(const GArray *gaps, int64_t time_ns);
int64_t gaps_restore(const GArray *gaps, int64_t time_ns);
