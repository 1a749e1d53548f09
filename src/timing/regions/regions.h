/* Regions, for libdwell's calls and the agent's ITT calls. Any thread may call these, at any time
 * but from a signal handler. They need no setting up, take no lock and leave errno alone.
 *
 * All copies of this code in a process share each thread's regions, so they nest in one another.
 * A name may be NULL, and is read only during the call. */
#pragma once

#include "wire/regions.h"

/* Whether anything is kept. The first call looks for the recorder. */
bool regions_are_kept(void);

void regions_begin(const char *name);
void regions_end(void);
void regions_mark(const char *name);
void regions_set_counter(const char *name, double value);

/* For the whole process, and those that it then starts. */
void regions_pause(bool is_paused);

/* The result shows this in place of the kernel's name for the calling thread. */
void regions_name_thread(const char *name);

/* A frame's start is a plain value, which any thread of the process may hand to its end. */
RegionMoment regions_now(void);
void regions_add_frame(const char *name, RegionMoment start, RegionMoment end);

/* Counts an end that had no beginning, as regions_end does by itself. */
void regions_count_stray_end(void);
