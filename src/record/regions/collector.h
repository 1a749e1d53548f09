/* The recorder's half of libdwell's regions. Times are CLOCK_MONOTONIC's. */
#pragma once

#include "record/account/tasks.h"

/* NULL if the system has no shared memory to spare. */
Regions *regions_new(Tasks *tasks, const Analyses *analyses);
void regions_free(Regions *regions);

/* Lets a process and its descendants find this recorder, until it has ended. */
void regions_admit(Regions *regions, pid_t pid);
void regions_dismiss(Regions *regions, pid_t pid);

/* Before and after the sources deliver what happened up to `now_ns`. The second returns how long it
 * can wait for the next time. */
void regions_collect(Regions *regions);
int64_t regions_follow_up(Regions *regions, int64_t now_ns);

/* Puts what is new in the profile's batch; `last` if nothing will follow. */
void regions_settle(Regions *regions, int64_t now_ns, bool last);

/* Stops or starts the watches of all processes, as the profile's own pauses do. */
void regions_hold(Regions *regions, bool is_held, int64_t time_ns);

/* Whether the program has paused that process; for NULL, whether processes start so. */
bool regions_is_paused(const Regions *regions, const Process *process, int64_t time_ns);

/* Whether the thread has used regions by then. */
bool regions_know_thread(Regions *regions, Thread *thread, int64_t time_ns);

/* The result is getting a row of that thread and time, so this notes the region that it was in. */
void regions_place(Regions *regions, Thread *thread, int64_t time_ns);

void regions_end_thread(Regions *regions, Thread *thread, int64_t time_ns);
