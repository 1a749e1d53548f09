/* Finds the control group that a user names. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* `path` is the group's folder, or its place in the cgroup2 hierarchy, as /proc/PID/cgroup has it.
 * Returns a descriptor of the folder and sets `*folder`, or returns -1. */
int cgroup_open(const char *path, char **folder, GError **error);

/* Whether perf_event_open's `cause` means that the group cannot have events; it then says why. */
bool cgroup_explain_refusal(const char *folder, int cause, GError **error);
