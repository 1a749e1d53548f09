/* --watch: every write to some variables, as a counter for each. */
#pragma once

#include "record/kernel/kernel_source.h"

typedef struct WatchSource WatchSource;

/* Before anything is followed. `kernel` is NULL where perf events are denied, which is an error.
 * `variables` must outlive it. Its counters have the ids from `first_id` on. */
WatchSource *watch_source_new(KernelSource *kernel, const PerfAccess *access, char **variables,
                              uint32_t first_id, GError **error);

/* The program runs on, unwatched and untraced. */
void watch_source_free(WatchSource *source);

/* For a child that has yet to execute `command`, or for a running process. */
bool watch_source_follow_child(WatchSource *source, pid_t pid, const char *command, GError **error);
bool watch_source_attach(WatchSource *source, pid_t pid, GError **error);

/* Whether the child's real program has yet to be looked at. After that, a failure means that
 * it cannot be watched and was ended before its first instruction. */
bool watch_source_is_starting(const WatchSource *source);
bool watch_source_check_start(WatchSource *source, GError **error);

/* After each drain. Returns how long the next may wait. */
int64_t watch_source_pace(WatchSource *source, int64_t now_ns);

/* Puts the counts so far into the batch. The last call empties the rings, so it comes last. */
void watch_source_settle(WatchSource *source, bool last);
