/* Asks a running HotSpot for a perf map, through the mechanism that jcmd uses. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

bool jvm_is_in_process(pid_t pid);

typedef struct Jvm Jvm;

/* Has the JVM write /tmp/perf-PID.map, as its own namespaces see that path. A JVM is signalled only
 * once it is known to take the signal in silence. The error is a clause, as in "it is stopped".
 * Takes ten seconds at worst. */
Jvm *jvm_request_perf_map(pid_t pid, GError **error);

/* Removes the map. */
void jvm_free(Jvm *jvm);
